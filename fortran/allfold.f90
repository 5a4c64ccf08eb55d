! allfold.h for Fortran: `use allfold`. docs/api.md has the details.
!
! Each function is a subroutine of the same name and arguments, with an optional `ierror` at the
! end. A communicator is mpi_f08's or an integer, a count is an integer of 32 or 64 bits, and a
! stream is an integer(c_intptr_t). A module file suits only the compiler and the MPI that made it:
!
!     mpifort -c allfold.f90
!
! A buffer is a scalar or an array of any type and rank. A strided section is copied, and in a call
! on a stream stops the program.
module allfold
    use, intrinsic :: iso_c_binding
    use mpi_f08, only: MPI_Comm, MPI_COMM_NULL, MPI_IN_PLACE
    implicit none
    private

    integer, parameter, public :: &
        ALLFOLD_INT8 = 1, ALLFOLD_UINT8 = 2, ALLFOLD_INT16 = 3, ALLFOLD_UINT16 = 4, &
        ALLFOLD_INT32 = 5, ALLFOLD_UINT32 = 6, ALLFOLD_INT64 = 7, ALLFOLD_UINT64 = 8, &
        ALLFOLD_FLOAT32 = 9, ALLFOLD_FLOAT64 = 10, ALLFOLD_FLOAT16 = 11, ALLFOLD_BFLOAT16 = 12, &
        ALLFOLD_FLOAT8_E4M3 = 13, ALLFOLD_FLOAT8_E5M2 = 14, &
        ALLFOLD_COMPLEX_FLOAT32 = 15, ALLFOLD_COMPLEX_FLOAT64 = 16
    integer, parameter, public :: &
        ALLFOLD_SUM = 101, ALLFOLD_PROD = 102, ALLFOLD_MIN = 103, ALLFOLD_MAX = 104, &
        ALLFOLD_AVG = 105, ALLFOLD_SUM_OF_SQUARES = 106
    integer, parameter, public :: ALLFOLD_FIND_NAN = 201, ALLFOLD_FIND_NOT_FINITE = 202
    integer, parameter, public :: ALLFOLD_ACCUMULATOR_WORDS = 72

    ! It starts empty.
    type, bind(C), public :: allfold_accumulator
        integer(c_int64_t) :: words(ALLFOLD_ACCUMULATOR_WORDS) = 0
    end type

    ! For kernels in CUDA C++, which take it by value.
    type, bind(C), public :: allfold_device_comm
        integer(c_int32_t) :: rank = 0, size = 0
        integer(c_int64_t) :: words(37) = 0
    end type

    public :: allfold_init, allfold_allreduce, allfold_weighted_sum, allfold_total, allfold_dot, &
            allfold_accumulate, allfold_accumulate_dot, allfold_totals, &
            allfold_allreduce_enqueue, allfold_reduce_scatter_enqueue, allfold_allgather_enqueue, &
            allfold_bcast_enqueue, allfold_total_enqueue, allfold_dot_enqueue, &
            allfold_accumulate_enqueue, allfold_accumulate_dot_enqueue, allfold_totals_enqueue, &
            allfold_stream_query, allfold_device_comm_create, allfold_device_comm_free, &
            allfold_release, allfold_check, allfold_statistic, allfold_set, allfold_version, &
            allfold_last_bad_value, allfold_last_route, allfold_last_detail, &
            allfold_last_move_route, allfold_last_move_detail

    ! A communicator of any ABI is passed as one word.
    interface
        integer(c_int) function c_init() bind(C, name='allfold_init')
            import
        end function
        integer(c_int) function c_allreduce(sendbuf, recvbuf, count, type, op, comm) &
                bind(C, name='allfold_allreduce')
            import
            type(c_ptr), value :: sendbuf, recvbuf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_weighted_sum(sendbuf, recvbuf, count, type, weight, comm) &
                bind(C, name='allfold_weighted_sum')
            import
            type(c_ptr), value :: sendbuf, recvbuf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
            real(c_double), value :: weight
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_total(buf, count, type, op, total, comm) &
                bind(C, name='allfold_total')
            import
            type(c_ptr), value :: buf, total
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_dot(x, y, count, type, dot, comm) bind(C, name='allfold_dot')
            import
            type(c_ptr), value :: x, y, dot
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_accumulate(buf, count, type, op, sum) &
                bind(C, name='allfold_accumulate')
            import
            type(c_ptr), value :: buf, sum
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
        end function
        integer(c_int) function c_accumulate_dot(x, y, count, type, sum) &
                bind(C, name='allfold_accumulate_dot')
            import
            type(c_ptr), value :: x, y, sum
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
        end function
        integer(c_int) function c_totals(sums, count, totals, comm) &
                bind(C, name='allfold_totals')
            import
            type(c_ptr), value :: sums, totals
            integer(c_int), value :: count
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_allreduce_enqueue(sendbuf, recvbuf, count, type, op, comm, &
                stream) bind(C, name='allfold_allreduce_enqueue')
            import
            type(c_ptr), value :: sendbuf, recvbuf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_reduce_scatter_enqueue(sendbuf, recvbuf, count, type, op, comm, &
                stream) bind(C, name='allfold_reduce_scatter_enqueue')
            import
            type(c_ptr), value :: sendbuf, recvbuf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_allgather_enqueue(sendbuf, recvbuf, count, type, comm, stream) &
                bind(C, name='allfold_allgather_enqueue')
            import
            type(c_ptr), value :: sendbuf, recvbuf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_bcast_enqueue(buffer, count, type, root, comm, stream) &
                bind(C, name='allfold_bcast_enqueue')
            import
            type(c_ptr), value :: buffer
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, root
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_total_enqueue(buf, count, type, op, total, comm, stream) &
                bind(C, name='allfold_total_enqueue')
            import
            type(c_ptr), value :: buf, total
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_dot_enqueue(x, y, count, type, dot, comm, stream) &
                bind(C, name='allfold_dot_enqueue')
            import
            type(c_ptr), value :: x, y, dot
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_accumulate_enqueue(buf, count, type, op, sum, stream) &
                bind(C, name='allfold_accumulate_enqueue')
            import
            type(c_ptr), value :: buf, sum
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
            integer(c_intptr_t), value :: stream
        end function
        integer(c_int) function c_accumulate_dot_enqueue(x, y, count, type, sum, stream) &
                bind(C, name='allfold_accumulate_dot_enqueue')
            import
            type(c_ptr), value :: x, y, sum
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
            integer(c_intptr_t), value :: stream
        end function
        integer(c_int) function c_totals_enqueue(sums, count, totals, comm, stream) &
                bind(C, name='allfold_totals_enqueue')
            import
            type(c_ptr), value :: sums, totals
            integer(c_int), value :: count
            integer(c_intptr_t), value :: comm, stream
        end function
        integer(c_int) function c_stream_query(comm) bind(C, name='allfold_stream_query')
            import
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_device_comm_create(comm, handle) &
                bind(C, name='allfold_device_comm_create')
            import
            integer(c_intptr_t), value :: comm
            type(c_ptr), value :: handle
        end function
        integer(c_int) function c_device_comm_free(handle) &
                bind(C, name='allfold_device_comm_free')
            import
            type(c_ptr), value :: handle
        end function
        integer(c_int) function c_release(comm) bind(C, name='allfold_release')
            import
            integer(c_intptr_t), value :: comm
        end function
        integer(c_int) function c_check(buf, count, type, what, found, first) &
                bind(C, name='allfold_check')
            import
            type(c_ptr), value :: buf
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, what
            integer(c_int64_t) :: found, first
        end function
        subroutine c_last_bad_value(rank, element) bind(C, name='allfold_last_bad_value')
            import
            integer(c_int) :: rank
            integer(c_int64_t) :: element
        end subroutine
        integer(c_int) function c_statistic(name, value) bind(C, name='allfold_statistic')
            import
            character(kind=c_char) :: name(*)
            integer(c_int64_t) :: value
        end function
        integer(c_int) function c_set(name, value) bind(C, name='allfold_set')
            import
            character(kind=c_char) :: name(*), value(*)
        end function
        type(c_ptr) function c_version() bind(C, name='allfold_version')
            import
        end function
        type(c_ptr) function c_last_route() bind(C, name='allfold_last_route')
            import
        end function
        type(c_ptr) function c_last_detail() bind(C, name='allfold_last_detail')
            import
        end function
        type(c_ptr) function c_last_move_route() bind(C, name='allfold_last_move_route')
            import
        end function
        type(c_ptr) function c_last_move_detail() bind(C, name='allfold_last_move_detail')
            import
        end function
        type(c_ptr) function c_in_place() bind(C, name='allfold_fortran_in_place')
            import
        end function
        integer(c_intptr_t) function c_handle(comm) bind(C, name='allfold_fortran_comm')
            import
            integer(c_int), value :: comm
        end function
        integer(c_size_t) function c_length(text) bind(C, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    subroutine allfold_init(ierror)
        integer, optional, intent(out) :: ierror
        call give(c_init(), ierror)
    end subroutine

    subroutine allfold_allreduce(sendbuf, recvbuf, count, type, op, comm, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: sendbuf
        type(*), dimension(..), contiguous, target :: recvbuf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, op
        integer, optional, intent(out) :: ierror
        call give(c_allreduce(sent(packed(sendbuf)), packed(recvbuf), c_count(count), &
                int(type, c_int), int(op, c_int), c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_weighted_sum(sendbuf, recvbuf, count, type, weight, comm, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: sendbuf
        type(*), dimension(..), contiguous, target :: recvbuf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type
        real(c_double), intent(in) :: weight
        integer, optional, intent(out) :: ierror
        call give(c_weighted_sum(sent(packed(sendbuf)), packed(recvbuf), c_count(count), &
                int(type, c_int), weight, c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_total(buf, count, type, op, total, comm, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: buf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, op
        real(c_double), target, intent(out) :: total
        integer, optional, intent(out) :: ierror
        call give(c_total(packed(buf), c_count(count), int(type, c_int), int(op, c_int), &
                c_loc(total), c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_dot(x, y, count, type, dot, comm, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: x, y
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type
        real(c_double), target, intent(out) :: dot
        integer, optional, intent(out) :: ierror
        call give(c_dot(packed(x), packed(y), c_count(count), int(type, c_int), c_loc(dot), &
                c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_accumulate(buf, count, type, op, sum, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: buf
        class(*), intent(in) :: count
        integer, intent(in) :: type, op
        type(allfold_accumulator), target, intent(inout) :: sum
        integer, optional, intent(out) :: ierror
        call give(c_accumulate(packed(buf), c_count(count), int(type, c_int), int(op, c_int), &
                c_loc(sum)), ierror)
    end subroutine

    subroutine allfold_accumulate_dot(x, y, count, type, sum, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: x, y
        class(*), intent(in) :: count
        integer, intent(in) :: type
        type(allfold_accumulator), target, intent(inout) :: sum
        integer, optional, intent(out) :: ierror
        call give(c_accumulate_dot(packed(x), packed(y), c_count(count), int(type, c_int), &
                c_loc(sum)), ierror)
    end subroutine

    subroutine allfold_totals(sums, count, totals, comm, ierror)
        type(allfold_accumulator), dimension(..), contiguous, target, intent(inout) :: sums
        integer, intent(in) :: count
        real(c_double), dimension(..), contiguous, target :: totals
        class(*), intent(in) :: comm
        integer, optional, intent(out) :: ierror
        call give(c_totals(packed(sums), int(count, c_int), packed(totals), c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_allreduce_enqueue(sendbuf, recvbuf, count, type, op, comm, stream, ierror)
        type(*), dimension(..), target, intent(in) :: sendbuf
        type(*), dimension(..), target :: recvbuf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, op
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_allreduce_enqueue(sent(place(sendbuf)), place(recvbuf), c_count(count), &
                int(type, c_int), int(op, c_int), c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_reduce_scatter_enqueue(sendbuf, recvbuf, count, type, op, comm, stream, &
            ierror)
        type(*), dimension(..), target, intent(in) :: sendbuf
        type(*), dimension(..), target :: recvbuf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, op
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_reduce_scatter_enqueue(sent(place(sendbuf)), place(recvbuf), c_count(count), &
                int(type, c_int), int(op, c_int), c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_allgather_enqueue(sendbuf, recvbuf, count, type, comm, stream, ierror)
        type(*), dimension(..), target, intent(in) :: sendbuf
        type(*), dimension(..), target :: recvbuf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_allgather_enqueue(sent(place(sendbuf)), place(recvbuf), c_count(count), &
                int(type, c_int), c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_bcast_enqueue(buffer, count, type, root, comm, stream, ierror)
        type(*), dimension(..), target :: buffer
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, root
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_bcast_enqueue(place(buffer), c_count(count), int(type, c_int), &
                int(root, c_int), c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_total_enqueue(buf, count, type, op, total, comm, stream, ierror)
        type(*), dimension(..), target, intent(in) :: buf
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type, op
        real(c_double), target :: total
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_total_enqueue(place(buf), c_count(count), int(type, c_int), int(op, c_int), &
                c_loc(total), c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_dot_enqueue(x, y, count, type, dot, comm, stream, ierror)
        type(*), dimension(..), target, intent(in) :: x, y
        class(*), intent(in) :: count, comm
        integer, intent(in) :: type
        real(c_double), target :: dot
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_dot_enqueue(place(x), place(y), c_count(count), int(type, c_int), c_loc(dot), &
                c_comm(comm), stream), ierror)
    end subroutine

    subroutine allfold_accumulate_enqueue(buf, count, type, op, sum, stream, ierror)
        type(*), dimension(..), target, intent(in) :: buf
        class(*), intent(in) :: count
        integer, intent(in) :: type, op
        type(allfold_accumulator), target, intent(inout) :: sum
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_accumulate_enqueue(place(buf), c_count(count), int(type, c_int), &
                int(op, c_int), c_loc(sum), stream), ierror)
    end subroutine

    subroutine allfold_accumulate_dot_enqueue(x, y, count, type, sum, stream, ierror)
        type(*), dimension(..), target, intent(in) :: x, y
        class(*), intent(in) :: count
        integer, intent(in) :: type
        type(allfold_accumulator), target, intent(inout) :: sum
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_accumulate_dot_enqueue(place(x), place(y), c_count(count), int(type, c_int), &
                c_loc(sum), stream), ierror)
    end subroutine

    subroutine allfold_totals_enqueue(sums, count, totals, comm, stream, ierror)
        type(allfold_accumulator), dimension(..), target :: sums
        integer, intent(in) :: count
        real(c_double), dimension(..), target :: totals
        class(*), intent(in) :: comm
        integer(c_intptr_t), intent(in) :: stream
        integer, optional, intent(out) :: ierror
        call give(c_totals_enqueue(place(sums), int(count, c_int), place(totals), c_comm(comm), &
                stream), ierror)
    end subroutine

    subroutine allfold_stream_query(comm, ierror)
        class(*), intent(in) :: comm
        integer, optional, intent(out) :: ierror
        call give(c_stream_query(c_comm(comm)), ierror)
    end subroutine

    subroutine allfold_device_comm_create(comm, handle, ierror)
        class(*), intent(in) :: comm
        type(allfold_device_comm), target, intent(inout) :: handle
        integer, optional, intent(out) :: ierror
        call give(c_device_comm_create(c_comm(comm), c_loc(handle)), ierror)
    end subroutine

    subroutine allfold_device_comm_free(handle, ierror)
        type(allfold_device_comm), target, intent(inout) :: handle
        integer, optional, intent(out) :: ierror
        call give(c_device_comm_free(c_loc(handle)), ierror)
    end subroutine

    subroutine allfold_release(comm, ierror)
        class(*), intent(in) :: comm
        integer, optional, intent(out) :: ierror
        call give(c_release(c_comm(comm)), ierror)
    end subroutine

    ! `first` counts from 1, and is 0 if nothing is found.
    subroutine allfold_check(buf, count, type, what, found, first, ierror)
        type(*), dimension(..), contiguous, target, intent(in) :: buf
        class(*), intent(in) :: count
        integer, intent(in) :: type, what
        integer(c_int64_t), intent(out) :: found
        integer(c_int64_t), optional, intent(out) :: first
        integer, optional, intent(out) :: ierror
        integer(c_int64_t) :: offset
        offset = -1
        call give(c_check(packed(buf), c_count(count), int(type, c_int), int(what, c_int), found, &
                offset), ierror)
        if (present(first)) first = offset + 1
    end subroutine

    ! `element` counts from 1, and is 0 before the first.
    subroutine allfold_last_bad_value(rank, element)
        integer, optional, intent(out) :: rank
        integer(c_int64_t), optional, intent(out) :: element
        integer(c_int) :: owner
        integer(c_int64_t) :: offset
        call c_last_bad_value(owner, offset)
        if (present(rank)) rank = owner
        if (present(element)) element = offset + 1
    end subroutine

    subroutine allfold_statistic(name, value, ierror)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(out) :: value
        integer, optional, intent(out) :: ierror
        call give(c_statistic(trim(name) // c_null_char, value), ierror)
    end subroutine

    subroutine allfold_set(name, value, ierror)
        character(*), intent(in) :: name, value
        integer, optional, intent(out) :: ierror
        call give(c_set(trim(name) // c_null_char, trim(value) // c_null_char), ierror)
    end subroutine

    function allfold_version() result(text)
        character(:), allocatable :: text
        call copy_text(c_version(), text)
    end function

    function allfold_last_route() result(text)
        character(:), allocatable :: text
        call copy_text(c_last_route(), text)
    end function

    function allfold_last_detail() result(text)
        character(:), allocatable :: text
        call copy_text(c_last_detail(), text)
    end function

    function allfold_last_move_route() result(text)
        character(:), allocatable :: text
        call copy_text(c_last_move_route(), text)
    end function

    function allfold_last_move_detail() result(text)
        character(:), allocatable :: text
        call copy_text(c_last_move_detail(), text)
    end function

    subroutine give(error, ierror)
        integer(c_int), intent(in) :: error
        integer, optional, intent(out) :: ierror
        if (present(ierror)) ierror = error
    end subroutine

    subroutine copy_text(from, text)
        type(c_ptr), intent(in) :: from
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        integer :: i
        call c_f_pointer(from, letters, [c_length(from)])
        allocate (character(size(letters)) :: text)
        do i = 1, size(letters)
            text(i:i) = letters(i)
        end do
    end subroutine

    integer(c_int64_t) function c_count(count)
        class(*), intent(in) :: count
        select type (count)
        type is (integer(c_int32_t))
            c_count = count
        type is (integer(c_int64_t))
            c_count = count
        class default
            error stop 'allfold: a count must be an integer of 32 or 64 bits'
        end select
    end function

    integer(c_intptr_t) function c_comm(comm)
        class(*), intent(in) :: comm
        type(MPI_Comm) :: handle
        select type (comm)
        type is (integer)
            handle%MPI_VAL = comm
        class default
            ! SELECT TYPE cannot name a type that has BIND(C), as MPI_Comm has.
            if (.not. is_derived(comm) .or. storage_size(comm) /= storage_size(handle)) &
                error stop 'allfold: a communicator must be an integer or a type(MPI_Comm)'
            handle = transfer(comm, MPI_COMM_NULL)
        end select
        c_comm = c_handle(int(handle%MPI_VAL, c_int))
    end function

    logical function is_derived(value)
        class(*), intent(in) :: value
        is_derived = .false.
        select type (value)
        type is (real)
        type is (logical)
        type is (character(*))
        class default
            is_derived = .true.
        end select
    end function

    ! For a buffer that is used after the call, so that a copy would not do.
    type(c_ptr) function place(buffer)
        type(*), dimension(..), target, intent(in) :: buffer
        if (size(buffer, kind=c_int64_t) > 1 .and. .not. is_contiguous(buffer)) &
            error stop 'allfold: a call on a stream needs contiguous arrays'
        place = c_loc(buffer)
    end function

    ! For a CONTIGUOUS argument. gfortran 12 fails to pack a section that ASSOCIATE has named, and
    ! its IS_CONTIGUOUS can be wrong about one with an extent of 1.
    type(c_ptr) function packed(buffer)
        type(*), dimension(..), target, intent(in) :: buffer
        if (all(shape(buffer, c_int64_t) > 1) .and. .not. is_contiguous(buffer)) &
            error stop 'allfold: the compiler has passed a section unpacked; pass a copy of it'
        packed = c_loc(buffer)
    end function

    ! Under MPICH, mpi_f08's MPI_IN_PLACE is another variable than that of mpif.h and `use mpi`.
    type(c_ptr) function sent(address)
        use mpi, only: older_in_place => MPI_IN_PLACE
        type(c_ptr), intent(in) :: address
        type(c_ptr) :: newer, older
        newer = place(MPI_IN_PLACE)
        older = place(older_in_place)
        sent = address
        if (c_associated(address, newer) .or. c_associated(address, older)) sent = c_in_place()
    end function

end module
