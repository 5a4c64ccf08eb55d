! MPI_Allreduce through the interface that MPIF_H, USE_MPI or USE_MPI_F08 chooses. Every call's
! result and route are checked, and rank 0 prints how many calls the report must show.
!
!   calls all | mixed | nan | constructors [thread]
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program calls
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use, intrinsic :: ieee_arithmetic
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif

  interface
    ! In route.c.
    logical(c_bool) function took(route) bind(c)
      import
      character(kind=c_char), intent(in) :: route(*)
    end function
    subroutine count_ranks_when_freed(comm, ranks) bind(c)
      import
      HANDLE(MPI_Comm), intent(in) :: comm
      integer(c_int), volatile :: ranks
    end subroutine
  end interface

  integer, parameter :: n = 1003
  integer :: ierror = -1, rank, ranks, provided = -1, level, i, r
  integer :: on_host = 0, on_mpi = 0
  character(16) :: part, start

  call get_command_argument(1, part)
  call get_command_argument(2, start)
  if (start == 'thread') then
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    call expect(ierror == MPI_SUCCESS, 'MPI_Init_thread')
    call MPI_Query_thread(level, ierror)
    call expect(provided == level .and. level >= MPI_THREAD_FUNNELED, 'the thread level')
  else
#ifdef USE_MPI_F08
    call MPI_Init()
#else
    call MPI_Init(ierror)
    call expect(ierror == MPI_SUCCESS, 'MPI_Init')
#endif
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  ierror = -1

  select case (part)
  case ('all')
    call numbers
    call wide_numbers
    call logicals
    call pairs
    call scans_and_an_own_operator
    call left_to_mpi
#ifdef USE_MPI_F08
    call only_in_f08
#endif
  case ('mixed')
    call beside_c
  case ('nan')
    call a_nan_fails_the_call
  case ('constructors')
    call beside_an_idup
#ifdef SESSIONS
    call in_a_session
#endif
  case default
    error stop 'no such part'
  end select

  if (rank == 0) print '(a, 2(1x, i0))', 'calls', on_host * ranks, on_mpi * ranks
  call MPI_Finalize(ierror)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'FAILED: ', what
    error stop
  end subroutine

  ! After each call.
  subroutine check(route, right, what)
    character(*), intent(in) :: route, what
    logical, intent(in) :: right
    call expect(ierror == MPI_SUCCESS, what // ': ierror')
    call expect(logical(took(route // c_null_char)), what // ': the route is not ' // route)
    call expect(right, what // ': the result')
    if (route == 'host') on_host = on_host + 1
    if (route == 'mpi') on_mpi = on_mpi + 1
    ierror = -1
  end subroutine

  ! Rank r's element i: small, of either sign, and exact in every type.
  pure integer function input(i, r)
    integer, intent(in) :: i, r
    input = mod(i * (r + 2) + r, 7) - 3
  end function

  ! Each column of `inputs` is a rank's. The compiler's own intrinsics give the expected values.
#define INPUTS(declaration, value) \
  declaration :: inputs(n, 0:ranks - 1), got(n); \
  inputs = reshape([((value, i = 1, n), r = 0, ranks - 1)], shape(inputs))
#define FOLD(datatype, op, right, what) \
  call MPI_Allreduce(inputs(:, rank), got, n, datatype, op, MPI_COMM_WORLD, ierror); \
  call check('host', all(right), what); \
  got = inputs(:, rank); \
  call MPI_Allreduce(MPI_IN_PLACE, got, n, datatype, op, MPI_COMM_WORLD, ierror); \
  call check('host', all(right), what // ' in place')
#define SUMS(datatype, name) \
  FOLD(datatype, MPI_SUM, got == sum(inputs, 2), name // ' SUM'); \
  FOLD(datatype, MPI_PROD, got == product(inputs, 2), name // ' PROD')
#define ORDERS(datatype, name) \
  FOLD(datatype, MPI_MIN, got == minval(inputs, 2), name // ' MIN'); \
  FOLD(datatype, MPI_MAX, got == maxval(inputs, 2), name // ' MAX')
#define BITS(datatype, name) \
  FOLD(datatype, MPI_BAND, got == iall(inputs, 2), name // ' BAND'); \
  FOLD(datatype, MPI_BOR, got == iany(inputs, 2), name // ' BOR'); \
  FOLD(datatype, MPI_BXOR, got == iparity(inputs, 2), name // ' BXOR')
#define INTEGERS(declaration, datatype, name) \
  block; INPUTS(declaration, input(i, r)); \
  SUMS(datatype, name); ORDERS(datatype, name); BITS(datatype, name); end block
#define REALS(declaration, datatype, name) \
  block; INPUTS(declaration, input(i, r) / 4.0); \
  SUMS(datatype, name); ORDERS(datatype, name); end block
#define COMPLEXES(declaration, datatype, name) \
  block; INPUTS(declaration, cmplx(input(i, r), input(i + 1, r))); SUMS(datatype, name); end block

  subroutine numbers
    INTEGERS(integer, MPI_INTEGER, 'INTEGER')
    INTEGERS(integer(int8), MPI_INTEGER1, 'INTEGER1')
    INTEGERS(integer(int16), MPI_INTEGER2, 'INTEGER2')
    INTEGERS(integer(int32), MPI_INTEGER4, 'INTEGER4')
    INTEGERS(integer(int64), MPI_INTEGER8, 'INTEGER8')
    REALS(real, MPI_REAL, 'REAL')
    REALS(double precision, MPI_DOUBLE_PRECISION, 'DOUBLE_PRECISION')
    REALS(real(real32), MPI_REAL4, 'REAL4')
    REALS(real(real64), MPI_REAL8, 'REAL8')
    COMPLEXES(complex, MPI_COMPLEX, 'COMPLEX')
    COMPLEXES(complex(kind(1d0)), MPI_DOUBLE_COMPLEX, 'DOUBLE_COMPLEX')
    COMPLEXES(complex(real32), MPI_COMPLEX8, 'COMPLEX8')
    COMPLEXES(complex(real64), MPI_COMPLEX16, 'COMPLEX16')
  end subroutine

  logical function exists(datatype)
    HANDLE(MPI_Datatype), intent(in) :: datatype
    integer :: bytes, code
    bytes = 0
    if (datatype /= MPI_DATATYPE_NULL) call MPI_Type_size(datatype, bytes, code)
    exists = bytes > 0
  end function

  ! On x86-64, 18 digits take kind 10 and 30 take kind 16, which have one size.
#define WITH_DIGITS(digits) \
  call MPI_Type_create_f90_real(digits, MPI_UNDEFINED, made, code); \
  if (code == MPI_SUCCESS) then; REALS(real(selected_real_kind(digits)), made, 'a real by precision'); end if; \
  call MPI_Type_create_f90_complex(digits, MPI_UNDEFINED, made, code); \
  if (code == MPI_SUCCESS) then; COMPLEXES(complex(selected_real_kind(digits)), made, 'a complex by precision'); end if
#define WITH_RANGE(range) \
  call MPI_Type_create_f90_integer(range, made, code); \
  if (code == MPI_SUCCESS) then; INTEGERS(integer(selected_int_kind(range)), made, 'an integer by range'); end if

  subroutine wide_numbers
    HANDLE(MPI_Datatype) :: made
    integer :: code
    if (exists(MPI_REAL16)) then
      REALS(real(real128), MPI_REAL16, 'REAL16')
    end if
    if (exists(MPI_COMPLEX32)) then
      COMPLEXES(complex(real128), MPI_COMPLEX32, 'COMPLEX32')
    end if
    if (exists(MPI_INTEGER16)) then
      INTEGERS(integer(selected_int_kind(38)), MPI_INTEGER16, 'INTEGER16')
    end if
    ! An MPI may refuse to make the wider ones.
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, code)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, code)
    WITH_DIGITS(15)
    WITH_DIGITS(18)
    WITH_DIGITS(30)
    WITH_RANGE(4)
    WITH_RANGE(30)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, code)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL, code)
  end subroutine

#define TRUTHS(declaration, datatype, name) \
  block; INPUTS(declaration, btest(i, r)); \
  FOLD(datatype, MPI_LAND, logical(got .eqv. all(inputs, 2)), name // ' LAND'); \
  FOLD(datatype, MPI_LOR, logical(got .eqv. any(inputs, 2)), name // ' LOR'); \
  FOLD(datatype, MPI_LXOR, logical(got .eqv. parity(inputs, 2)), name // ' LXOR'); end block

  subroutine logicals
    TRUTHS(logical, MPI_LOGICAL, 'LOGICAL')
#ifdef SIZED_LOGICALS
    TRUTHS(logical(1), MPI_LOGICAL1, 'LOGICAL1')
    TRUTHS(logical(2), MPI_LOGICAL2, 'LOGICAL2')
    TRUTHS(logical(4), MPI_LOGICAL4, 'LOGICAL4')
    TRUTHS(logical(8), MPI_LOGICAL8, 'LOGICAL8')
#endif
    ! The bits of a compiler whose .TRUE. is -1.
    block
      INPUTS(integer, merge(-1, 0, btest(i, r)))
      FOLD(MPI_LOGICAL, MPI_LAND, got == merge(-1, 0, all(inputs /= 0, 2)), '-1 LAND')
      FOLD(MPI_LOGICAL, MPI_LOR, got == merge(-1, 0, any(inputs /= 0, 2)), '-1 LOR')
      FOLD(MPI_LOGICAL, MPI_LXOR, got == merge(-1, 0, parity(inputs /= 0, 2)), '-1 LXOR')
    end block
  end subroutine

#define LOCATE(datatype, op, value, place, what) \
  call MPI_Allreduce(mine, best, n, datatype, op, MPI_COMM_WORLD, ierror); \
  call check('host', all(best(1, :) == value(inputs, 2) .and. best(2, :) == place(inputs, 2)), what)
#define PAIRS(declaration, datatype, name) \
  block; declaration :: mine(2, n), best(2, n); INPUTS(declaration, input(i, r)); \
  mine(1, :) = inputs(:, rank); mine(2, :) = rank + 1; \
  LOCATE(datatype, MPI_MINLOC, minval, minloc, name // ' MINLOC'); \
  LOCATE(datatype, MPI_MAXLOC, maxval, maxloc, name // ' MAXLOC'); end block

  subroutine pairs
    PAIRS(integer, MPI_2INTEGER, '2INTEGER')
    PAIRS(real, MPI_2REAL, '2REAL')
    PAIRS(double precision, MPI_2DOUBLE_PRECISION, '2DOUBLE_PRECISION')
  end subroutine

  subroutine scans_and_an_own_operator
    HANDLE(MPI_Op) :: op
#ifdef USE_MPI_F08
    procedure(MPI_User_function) :: subtract
#else
    external subtract
#endif
    INPUTS(integer, input(i, r))

    call MPI_Scan(inputs(:, rank), got, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check('host', all(got == sum(inputs(:, :rank), 2)), 'a scan')
    got = inputs(:, rank)
    call MPI_Exscan(MPI_IN_PLACE, got, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check('host', all(got == sum(inputs(:, :max(rank - 1, 0)), 2)), 'an exclusive scan')

    call MPI_Op_create(subtract, .false., op, ierror)
    call MPI_Allreduce(inputs(:, rank), got, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call check('host', all(got == inputs(:, 0) - sum(inputs(:, 1:), 2)), 'an own operator')
    call MPI_Op_free(op, ierror)
  end subroutine

  subroutine left_to_mpi
    HANDLE(MPI_Comm) :: comm
    integer :: class, code
    INPUTS(double precision, input(i, r))

    call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), 0, comm, ierror)
    call MPI_Allreduce(inputs(:, rank), got, n, MPI_DOUBLE_PRECISION, MPI_SUM, comm, ierror)
    call check('host', all(got == sum(inputs(:, mod(rank, 2)::2), 2)), 'a part of the world')

    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)
    call MPI_Allreduce(MPI_IN_PLACE, got, n, MPI_DOUBLE_PRECISION, MPI_BAND, comm, code)
    call MPI_Error_class(code, class, ierror)
    call check('mpi', class == MPI_ERR_OP, 'BAND of reals')
    call MPI_Comm_free(comm, ierror)
  end subroutine

#ifdef USE_MPI_F08
  subroutine only_in_f08
    INPUTS(integer, input(i, r))
    ierror = MPI_SUCCESS
    call MPI_Allreduce(inputs(:, rank), got, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check('host', all(got == sum(inputs, 2)), 'no ierror')
#ifdef LARGE_COUNTS
    call MPI_Allreduce(inputs(:, rank), got, int(n, MPI_COUNT_KIND), MPI_INTEGER, MPI_MAX, &
                       MPI_COMM_WORLD, ierror)
    call check('host', all(got == maxval(inputs, 2)), 'a count of MPI_COUNT_KIND')
#endif
  end subroutine
#endif

  ! The same calls as in peer.c.
  subroutine beside_c
    double precision :: total, unused
    integer :: most, blocks(ranks)
    integer, volatile :: counted
    HANDLE(MPI_Comm) :: comm
    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check('host', total == ranks * (ranks + 1) / 2, 'a sum beside C')
    call MPI_Allreduce(rank, most, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, ierror)
    call check('host', most == ranks - 1, 'a maximum beside C')
    total = rank + 1
    if (rank == 0) call MPI_Reduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, ierror)
    if (rank /= 0) call MPI_Reduce(total, unused, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, ierror)
    call check('host', rank /= 0 .or. total == ranks * (ranks + 1) / 2, 'a reduce beside C')
    blocks = [(i + rank, i = 0, ranks - 1)]
    call MPI_Reduce_scatter_block(blocks, most, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, ierror)
    call check('host', most == rank + ranks - 1, 'equal blocks beside C')
    call MPI_Reduce_scatter(MPI_IN_PLACE, blocks, [(1, i = 1, ranks)], MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, ierror)
    call check('host', blocks(1) == rank, 'listed blocks beside C')

    ! Unlike in C, the attribute comes before the first sum, so its callback runs after Allfold's.
    do i = 1, 2
      call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
      counted = 0
      call count_ranks_when_freed(comm, counted)
      call MPI_Allreduce(rank, most, 1, MPI_INTEGER, MPI_MAX, comm, ierror)
      call check('host', most == ranks - 1, 'a maximum on a duplicate')
      if (i == 1) call MPI_Comm_free(comm, ierror)
      if (i == 2) call MPI_Comm_disconnect(comm, ierror)
      call check('host', counted == ranks .and. comm == MPI_COMM_NULL, 'a sum in a delete callback')
    end do
  end subroutine

  subroutine count_on(comm, route, what)
    HANDLE(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: route, what
    integer :: counted
    counted = 1
    call MPI_Allreduce(MPI_IN_PLACE, counted, 1, MPI_INTEGER, MPI_SUM, comm, ierror)
    call check(route, counted == ranks, what)
  end subroutine

  ! With ALLFOLD_TIMEOUT. Only rank 0 drives the idup before the parent's first reduction.
  subroutine beside_an_idup
    HANDLE(MPI_Comm) :: parent
    HANDLE(MPI_Comm), asynchronous :: child
    HANDLE(MPI_Request) :: request
    logical :: done
    do r = 1, 10
      call MPI_Comm_dup(MPI_COMM_WORLD, parent, ierror)
      call MPI_Comm_idup(parent, child, request, ierror)
      do i = 1, merge(1000, 0, rank == 0)
        call MPI_Test(request, done, MPI_STATUS_IGNORE, ierror)
      end do
      call count_on(parent, 'host', 'a sum beside an idup')
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
      call MPI_Comm_free(child, ierror)
      call MPI_Comm_free(parent, ierror)
    end do
  end subroutine

#ifdef SESSIONS
  subroutine in_a_session
    HANDLE(MPI_Session) :: session
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Comm) :: whole, part
    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierror)
    call MPI_Group_from_session_pset(session, 'mpi://WORLD', group, ierror)
    call MPI_Comm_create_from_group(group, 'allfold.test', MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, whole, ierror)
    call count_on(whole, 'mpi', 'a communicator of a session')
    call MPI_Comm_split(whole, 0, -rank, part, ierror)
    call count_on(part, 'mpi', 'its child')
    call MPI_Comm_free(part, ierror)
    call MPI_Comm_free(whole, ierror)
    call MPI_Group_free(group, ierror)
    call MPI_Session_finalize(session, ierror)
  end subroutine
#endif

  subroutine a_nan_fails_the_call
    real :: values(4)
    values = 1
    if (rank == 1) values(3) = ieee_value(1.0, ieee_quiet_nan)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    call MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, ierror)
    call expect(ierror /= MPI_SUCCESS, 'a NaN passes')
  end subroutine

end program

#ifdef USE_MPI_F08
subroutine subtract(left, right, count, datatype)
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  type(c_ptr), value :: left, right
  integer :: count
  type(MPI_Datatype) :: datatype
  integer, pointer :: a(:), b(:)
  if (datatype /= MPI_INTEGER) error stop 'the operator got another datatype'
  call c_f_pointer(left, a, [count])
  call c_f_pointer(right, b, [count])
  b = a - b
end subroutine
#else
subroutine subtract(left, right, count, datatype)
  implicit none
  include 'mpif.h'
  integer :: count, datatype, left(count), right(count)
  if (datatype /= MPI_INTEGER) error stop 'the operator got another datatype'
  right = left - right
end subroutine
#endif
