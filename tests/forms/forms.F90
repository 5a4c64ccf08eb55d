! As forms.c, within one group and on a ring. Define one of MPIF_H, USE_MPI and USE_MPI_F08; and
! EXTENSIONS where the persistent forms begin with MPIX_. With the argument `call` or `wait`, rank 2
! stays away from a collective instead.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

#ifdef EXTENSIONS
#define INIT(name) MPIX_/**/name/**/_init
#else
#define INIT(name) MPI_/**/name/**/_init
#endif

#define BLOCKING(name) call fill(); call MPI_/**/name(ARGS, e); call show("name")
#define NONBLOCKING(name) call fill(); call MPI_/**/name(ARGS, request, e); call finish("name")
#define PERSISTENT(name) call INIT(name)(ARGS, MPI_INFO_NULL, request, e); call repeat("name")
! A space before a name would end up within the name that is pasted.
#define FORMS(name, other) BLOCKING(name); NONBLOCKING(other); PERSISTENT(name)
! Open MPI 4 frees its copy of a list of datatypes while the request still needs it.
#ifdef EXTENSIONS
#define TYPED_FORMS(name, other) BLOCKING(name)
#else
#define TYPED_FORMS(name, other) FORMS(name,other)
#endif
#define D MPI_DOUBLE_PRECISION

program forms
#if defined(USE_MPI_F08)
    use mpi_f08
#ifdef EXTENSIONS
    use mpi_f08_ext
#endif
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer, parameter :: root = 1, pitch = 16, values = 4 * pitch
    double precision, volatile :: s(values), r(values)
    integer :: rank, e, i, own, round = 0
    integer :: sizes(3), sc(3), rc(3), sd(3), rd(3), sb(3), rb(3)
    integer(MPI_ADDRESS_KIND) :: sa(3), ra(3)
    HANDLE(MPI_Datatype) :: pair, st(3), rt(3)
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    character(16) :: word

    call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    call MPI_Type_contiguous(2, D, pair, e)
    call MPI_Type_commit(pair, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    call lay_out([0, 1, 2])
    call get_command_argument(1, word)
    if (word /= '') call stay_away()
    write (word, '(a, i0)') 'results.', rank
    open (10, file=word)

#define ARGS comm
    FORMS(Barrier,Ibarrier)
#define ARGS s, r, 6, D, MPI_SUM, comm
    FORMS(Allreduce,Iallreduce)
    FORMS(Scan,Iscan)
    FORMS(Exscan,Iexscan)
    FORMS(Reduce_scatter_block,Ireduce_scatter_block)
#define ARGS s, r, 6, D, MPI_SUM, root, comm
    FORMS(Reduce,Ireduce)
#define ARGS s, r, sizes, D, MPI_SUM, comm
    FORMS(Reduce_scatter,Ireduce_scatter)
#define ARGS r, 2, pair, root, comm
    FORMS(Bcast,Ibcast)
#define ARGS s, 4, D, r, 2, pair, comm
    FORMS(Allgather,Iallgather)
    FORMS(Alltoall,Ialltoall)
#define ARGS MPI_IN_PLACE, 0, D, r, 2, pair, comm
    FORMS(Allgather,Iallgather)
#define ARGS s, 2 * own, D, r, sizes, rd, pair, comm
    FORMS(Allgatherv,Iallgatherv)
#define ARGS s, 4, D, r, 2, pair, root, comm
    FORMS(Gather,Igather)
    FORMS(Scatter,Iscatter)
#define ARGS s, 2 * own, D, r, sizes, rd, pair, root, comm
    FORMS(Gatherv,Igatherv)
#define ARGS s, sizes, sd, D, r, own, D, root, comm
    FORMS(Scatterv,Iscatterv)
#define ARGS s, sc, sd, D, r, rc, rd, pair, comm
    FORMS(Alltoallv,Ialltoallv)
#define ARGS s, sc, sb, st, r, rc, rb, rt, comm
    TYPED_FORMS(Alltoallw,Ialltoallw)

    call MPI_Comm_free(comm, e)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, mod(rank + [1, 2], 3), [1, 1], 2, &
                                        mod(rank + [1, 2], 3), [1, 1], MPI_INFO_NULL, .false., comm, e)
    call lay_out(mod(rank + [1, 2, 3], 3))
#define ARGS s, 4, D, r, 2, pair, comm
    FORMS(Neighbor_allgather,Ineighbor_allgather)
    FORMS(Neighbor_alltoall,Ineighbor_alltoall)
#define ARGS s, 2 * own, D, r, sizes, rd, pair, comm
    FORMS(Neighbor_allgatherv,Ineighbor_allgatherv)
#define ARGS s, sc, sd, D, r, rc, rd, pair, comm
    FORMS(Neighbor_alltoallv,Ineighbor_alltoallv)
#define ARGS s, sc, sa, st, r, rc, ra, rt, comm
    TYPED_FORMS(Neighbor_alltoallw,Ineighbor_alltoallw)

    close (10)
    call MPI_Finalize(e)

contains

    subroutine lay_out(peers)
        integer, intent(in) :: peers(3)
        own = rank + 2
        sizes = peers + 2
        rc = rank + peers + 1
        sc = 2 * rc
        sd = [2, 1, 0] * pitch
        rd = sd / 2 + 1
        sb = 8 * sd
        rb = 16 * rd
        sa = sb
        ra = rb
        st = D
        rt = pair
    end subroutine

    subroutine fill()
        use ieee_arithmetic
        round = round + 1
        s = [(1000 * round + 100 * rank + i, i=1, values)]
        r = -s
        if (rank == root) s(2::2) = ieee_value(1d0, ieee_quiet_nan)
        if (rank == root) r(2::2) = s(2::2)
    end subroutine

    subroutine show(name)
        character(*), intent(in) :: name
        if (index(name, 'xscan') > 0 .and. rank == 0) r = 0
        write (10, '(3a, i0, *(1x, f0.1))') 'MPI_', name, ' error ', e, merge(0.5d0, r, r /= r)
    end subroutine

    subroutine finish(name)
        character(*), intent(in) :: name
        if (e == MPI_SUCCESS) call MPI_Wait(request, MPI_STATUS_IGNORE, e)
        call show(name)
    end subroutine

    subroutine repeat(name)
        character(*), intent(in) :: name
        integer :: start
        do start = 1, merge(1, 2, name == 'Scatter') ! which MPICH 4.0 cannot start twice
            call fill()
            if (e == MPI_SUCCESS) call MPI_Start(request, e)
            call finish(name//'_init')
        end do
        call MPI_Request_free(request, e)
    end subroutine

    subroutine stay_away()
        call MPI_Gather(s, 4, D, r, 2, pair, 2, MPI_COMM_WORLD, e)
        if (rank == 2) call sleep(60) ! the culprit
        if (word == 'call') call MPI_Alltoall(s, 4, D, r, 2, pair, MPI_COMM_WORLD, e)
        call MPI_Ibarrier(MPI_COMM_WORLD, request, e)
        call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    end subroutine
end program
