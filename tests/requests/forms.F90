! Every reduction's nonblocking and persistent form. Macros spell the latter.
module operators
contains
#if defined(USE_MPI_F08)
  subroutine keep_right(left, right, count, datatype)
    use mpi_f08
    use iso_c_binding
    type(c_ptr), value :: left, right
    type(MPI_Datatype) :: datatype
#else
  subroutine keep_right(left, right, count, datatype)
    integer :: left(*), right(*), datatype
#endif
    integer :: count
  end subroutine
end module

program forms
  use operators
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(6)
  type(MPI_Op) :: op
  type(MPI_Datatype) :: twin
#elif defined(USE_MPI)
  use mpi
  implicit none
  integer :: requests(6), op, twin
#else
  implicit none
  include 'mpif.h'
  integer :: requests(6), op, twin
#endif
  integer, parameter :: n = 3000
  integer, volatile :: a(2 * n), total(2 * n), at_root(2 * n), equal(n), listed(n), upto(n), before(n)
  integer :: e, i, rank, round, which

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call fill(1)
  call MPI_Iallreduce(MPI_IN_PLACE, total, 2 * n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), e)
  call MPI_Ireduce(a, at_root, 2 * n, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, requests(2), e)
  call MPI_Ireduce_scatter_block(a, equal, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(3), e)
  call MPI_Ireduce_scatter(a, listed, [n, n], MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(4), e)
  call MPI_Iscan(a, upto, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(5), e)
  call MPI_Iexscan(a, before, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(6), e)
  do i = 1, 6
    call MPI_Waitany(6, requests, which, MPI_STATUS_IGNORE, e)
  end do
  call check(1)

  call ALLREDUCE_INIT(MPI_IN_PLACE, total, 2 * n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1), e)
  call REDUCE_INIT(a, at_root, 2 * n, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, MPI_INFO_NULL, requests(2), e)
  call REDUCE_SCATTER_BLOCK_INIT(a, equal, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(3), e)
  call REDUCE_SCATTER_INIT(a, listed, [n, n], MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(4), e)
  call SCAN_INIT(a, upto, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(5), e)
  call EXSCAN_INIT(a, before, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(6), e)
  do round = 2, 3
    call fill(round)
    call MPI_Start(requests(6), e)
    call MPI_Startall(5, requests, e)
    call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE, e)
    call check(round)
  end do
  do i = 1, 6
    call MPI_Request_free(requests(i), e)
  end do

  call MPI_Op_create(keep_right, .false., op, e)
  call MPI_Type_dup(MPI_INTEGER, twin, e)
  call MPI_Iallreduce(a, total, 2 * n, twin, op, MPI_COMM_WORLD, requests(1), e)
  call MPI_Op_free(op, e)
  call MPI_Type_free(twin, e)
  if (op /= MPI_OP_NULL .or. twin /= MPI_DATATYPE_NULL) error stop 'a handle is left'
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  if (any(total /= a - rank + 1)) error stop 'a wrong fold'
  call MPI_Finalize(e)

contains

  subroutine fill(factor)
    integer :: factor, j
    a = [(factor * j + rank, j = 1, 2 * n)]
    total = a
  end subroutine

  subroutine check(factor)
    integer :: factor, j, sums(2 * n)
    sums = [(2 * factor * j + 1, j = 1, 2 * n)]
    if (any(total /= sums) .or. (rank == 1 .and. any(at_root /= sums))) error stop 'a wrong sum'
    if (any(equal /= sums(rank * n + 1:rank * n + n)) .or. any(listed /= equal)) error stop 'a wrong block'
    if (any(upto /= merge(sums(:n), a(:n), rank == 1))) error stop 'a wrong scan'
    if (rank == 1 .and. any(before /= a(:n) - 1)) error stop 'a wrong exscan'
  end subroutine
end program
