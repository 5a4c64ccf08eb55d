! The calls of job.c, from Fortran. With F08 it uses that module.
program job
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Comm) :: part
  type(MPI_Request) :: request
#else
  implicit none
  include 'mpif.h'
  integer :: part, request
#endif
  integer :: error, rank, own, total, again

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  own = rank + 1
  call MPI_Allreduce(own, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(a, i0)', 'sum ', total

  call MPI_Comm_split(MPI_COMM_WORLD, 0, 0, part, error)
  call MPI_Comm_set_errhandler(part, MPI_ERRORS_RETURN, error)
  again = own
  call MPI_Allreduce(MPI_IN_PLACE, again, 1, MPI_REAL, MPI_BAND, part, error)
  if (error == MPI_SUCCESS) error stop 'the error for an invalid operator'
  call MPI_Iallreduce(own, again, 1, MPI_INTEGER, MPI_MIN, part, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  if (again /= 1) error stop 'the nonblocking minimum'
  call MPI_Bcast(own, 1, MPI_INTEGER, 0, part, error)
#ifdef BESIDE_C
  ! MPICH passes this one through its C function.
  call PMPI_Allreduce(own, again, 1, MPI_INTEGER, MPI_SUM, part, error)
#endif
  call MPI_Comm_free(part, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
