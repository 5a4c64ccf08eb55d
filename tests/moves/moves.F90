! The four moves, once each. peer.c makes the same calls in C.
program moves
#if defined(USE_mpi_f08)
    use mpi_f08
#elif defined(USE_mpi)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer :: rank, ranks, error, i, word
    integer, allocatable :: all(:), counts(:), displacements(:)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    allocate (all(ranks))
    counts = [(1, i = 1, ranks)]
    displacements = [(ranks - i, i = 1, ranks)]

    call MPI_Barrier(MPI_COMM_WORLD, error)
    word = 40 + rank
    call MPI_Bcast(word, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
    if (word /= 41) error stop 'MPI_Bcast'
    all(rank + 1) = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
    if (any(all /= [(i - 1, i = 1, ranks)])) error stop 'MPI_Allgather'
    call MPI_Allgatherv(rank, 1, MPI_INTEGER, all, counts, displacements, MPI_INTEGER, MPI_COMM_WORLD, error)
    if (any(all /= displacements)) error stop 'MPI_Allgatherv'
    call MPI_Finalize(error)
end program
