! MPI_Iallreduce, its completions and MPI_Reduce_local on GPU buffers, through the interface that
! USE_MPI or USE_MPI_F08 chooses. A library, so that it can also be loaded late.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

#ifdef HAVE_GET_STATUS_ANY
#define WAYS 12
#else
#define WAYS 9
#endif

subroutine run() bind(c)
  use, intrinsic :: iso_c_binding
#ifdef USE_MPI_F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none

  interface
    ! In tests/languages/route.c and tests/support/gpu.c.
    logical(c_bool) function took(route) bind(c)
      import
      character(kind=c_char), intent(in) :: route(*)
    end function
    logical(c_bool) function test_gpu_start(device) bind(c)
      import
      integer(c_int), value :: device
    end function
    type(c_ptr) function test_memory_allocate(kind, bytes) bind(c)
      import
      integer(c_int), value :: kind
      integer(c_size_t), value :: bytes
    end function
    subroutine copy_in(kind, to, from, bytes) bind(c, name='test_memory_write')
      import
      integer(c_int), value :: kind
      integer(c_int) :: to(*), from(*)
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine copy_out(kind, to, from, bytes) bind(c, name='test_memory_read')
      import
      integer(c_int), value :: kind
      integer(c_int) :: to(*), from(*)
      integer(c_size_t), value :: bytes
    end subroutine
  end interface

  integer, parameter :: n = 5, device = 1
  integer(c_size_t), parameter :: bytes = 4 * n
  integer, pointer, contiguous :: a(:), b(:)
  integer :: ierror, rank, ranks, way, which, indices(2), done, host(n), i
  logical :: flag
  HANDLE(MPI_Request) :: requests(2)
#ifdef USE_MPI_F08
  type(MPI_Status) :: status
#else
  integer :: status(MPI_STATUS_SIZE)
#endif
  integer :: forced

  call get_environment_variable('ALLFOLD_ROUTE', length=forced)
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  if (.not. test_gpu_start(0)) error stop 'no GPU'
  call c_f_pointer(test_memory_allocate(device, bytes), a, [n])
  call c_f_pointer(test_memory_allocate(device, bytes), b, [n])

  do way = 1, WAYS
    call copy_in(device, a, [(way * i, i = 1, n)], bytes)
    ! Rank 0 starts first, so its call is not over at once.
    if (rank > 0) call MPI_Recv(i, 0, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, status, ierror)
    requests(1) = MPI_REQUEST_NULL
    call MPI_Iallreduce(MPI_IN_PLACE, a, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(2), ierror)
    if (took('mpi' // c_null_char) .neqv. forced > 0) error stop 'the route of MPI_Iallreduce'
    if (rank == 0) call MPI_Send(i, 0, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, ierror)
    flag = .false.
    do while (.not. flag)
      ierror = -1
      flag = .true.
      done = 1
      select case (way)
      case (1)
#ifdef USE_MPI_F08
        call MPI_Wait(requests(2), MPI_STATUS_IGNORE)
        ierror = MPI_SUCCESS
#else
        call MPI_Wait(requests(2), MPI_STATUS_IGNORE, ierror)
#endif
      case (2); call MPI_Test(requests(2), flag, status, ierror)
      case (3); call MPI_Waitany(2, requests, which, status, ierror)
      case (4); call MPI_Testany(2, requests, which, flag, status, ierror)
      case (5); call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
      case (6); call MPI_Testall(2, requests, flag, MPI_STATUSES_IGNORE, ierror)
      case (7); call MPI_Waitsome(2, requests, done, indices, MPI_STATUSES_IGNORE, ierror)
      case (8); call MPI_Testsome(2, requests, done, indices, MPI_STATUSES_IGNORE, ierror)
      case (9); call MPI_Request_get_status(requests(2), flag, status, ierror)
#ifdef HAVE_GET_STATUS_ANY
      case (10); call MPI_Request_get_status_any(2, requests, which, flag, status, ierror)
      case (11); call MPI_Request_get_status_all(2, requests, flag, MPI_STATUSES_IGNORE, ierror)
      case (12); call MPI_Request_get_status_some(2, requests, done, indices, MPI_STATUSES_IGNORE, ierror)
#endif
      end select
      if (ierror /= MPI_SUCCESS) error stop 'a completion fails'
      flag = flag .and. done == 1
    end do
    call copy_out(device, host, a, bytes)
    if (any(host /= [(ranks * way * i, i = 1, n)])) error stop way
    call MPI_Wait(requests(2), status, ierror)
  end do

  call copy_in(device, b, [(i, i = 1, n)], bytes)
  call MPI_Reduce_local(b, a, n, MPI_INTEGER, MPI_SUM, ierror)
  if (forced == 0 .and. .not. took('gpu-direct' // c_null_char)) error stop 'the route of MPI_Reduce_local'
  call copy_out(device, indices, a, 8_c_size_t)
  if (any(indices /= host(1:2) + [1, 2])) error stop 'the result of MPI_Reduce_local'
  print '(a)', 'passed'
  call MPI_Finalize(ierror)
end subroutine
