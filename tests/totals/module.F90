! Every procedure of the module `allfold`, on host buffers. Those on a stream then block.
program module
#ifdef USE_MPI_F08
  use mpi_f08
#else
  use mpi
#endif
  use allfold
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer, parameter :: dp = c_double
  integer(c_intptr_t), parameter :: stream = 0
  integer :: rank, ranks, error, i
  integer(c_int64_t) :: found, first, calls
  integer, allocatable :: blocks(:)
  real(dp) :: field(4, 3), pair(2), total, totals(2)
  real :: floats(3)
  type(allfold_accumulator) :: sums(2)
  type(allfold_device_comm) :: handle

  call allfold_init(error)
  call check(error /= MPI_SUCCESS, 'a start without MPI')
  call MPI_Init(error)
  call allfold_init(error)
  call check(error == MPI_SUCCESS, 'a start')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call allfold_statistic('calls  ', calls)

  call check(allfold_last_move_route() == '' .and. allfold_last_move_detail() == '', 'no move yet')
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call check(allfold_last_move_route() == 'host' .and. allfold_last_move_detail() == 'board', 'a move')
  call check(allfold_last_route() == '', 'no reduction yet')

  field = 0.5_dp
  field(1, :) = [1e100_dp, 2.0_dp, -1e100_dp]
  call allfold_total(field, size(field), ALLFOLD_FLOAT64, ALLFOLD_SUM, total, MPI_COMM_WORLD, error)
  call check(total == 6.5 * ranks .and. error == MPI_SUCCESS, 'a total')
  call check(allfold_last_route() == 'host' .and. allfold_last_detail() == 'board', 'the route')
  call allfold_total(field(1, :), 3_c_int64_t, ALLFOLD_FLOAT64, ALLFOLD_SUM, total, MPI_COMM_SELF)
  call check(total == 2, 'a strided section')
  call allfold_total(rank, 1, ALLFOLD_INT32, ALLFOLD_MAX, total, MPI_COMM_WORLD)
  call check(total == ranks - 1, 'a scalar')
  call allfold_dot(field(1, :), field(2, :), 3, ALLFOLD_FLOAT64, total, MPI_COMM_WORLD)
  call check(total == ranks, 'a dot product')

  do i = 1, 3
    call allfold_accumulate(field(:, i), 4, ALLFOLD_FLOAT64, ALLFOLD_SUM, sums(1))
    call allfold_accumulate_dot(field(:, i), field(2:3, 1:2), 4, ALLFOLD_FLOAT64, sums(2))
  end do
  call allfold_totals(sums, 2, totals, MPI_COMM_WORLD)
  call check(all(totals == [6.5, 3.25] * ranks), 'two fields')
  call allfold_accumulate(pack(field, abs(field) < 1), 9, ALLFOLD_FLOAT64, ALLFOLD_SUM_OF_SQUARES, sums(1))
  call allfold_totals(sums(1), 1, total, MPI_COMM_WORLD)
  call check(total == 2.25 * ranks, 'a mask')
  do i = 1, 2
    field(3, :) = i
    call allfold_totals(sums, 1, field(3, :), MPI_COMM_WORLD)
    call check(all(field(3, :) == [0, i, i]), 'fewer totals than a section holds')
  end do
  if (command_argument_count() > 0) then
    associate (row => field(1, :))
      call allfold_total(row, 3, ALLFOLD_FLOAT64, ALLFOLD_SUM, total, MPI_COMM_SELF)
    end associate
    call check(total == 2, 'a named section')
  end if

  floats = 2 * rank
  call allfold_allreduce(MPI_IN_PLACE, floats, 3, ALLFOLD_FLOAT32, ALLFOLD_AVG, MPI_COMM_WORLD)
  call check(all(floats == ranks - 1), 'an average in place')
  call allfold_weighted_sum([1.0_dp, 2.0_dp], field(4, 1:3:2), 2, ALLFOLD_FLOAT64, 4.0_dp, MPI_COMM_WORLD)
  call check(all(field(4, :) == [4.0 * ranks, 0.5, 8.0 * ranks]), 'a weighted sum into a section')
  call allfold_allreduce(field(1:2, 2:2), pair, 2, ALLFOLD_FLOAT64, ALLFOLD_SUM, MPI_COMM_WORLD)
  call check(all(pair == [2.0, 0.5] * ranks), 'a part of one column')

  pair = [3, 4]
  call allfold_total_enqueue(pair, 2, ALLFOLD_FLOAT64, ALLFOLD_SUM, totals(1), MPI_COMM_WORLD, stream)
  call allfold_dot_enqueue(pair, pair, 2, ALLFOLD_FLOAT64, totals(2), MPI_COMM_WORLD, stream)
  call check(all(totals == [7, 25] * ranks), 'enqueued totals')
  call allfold_total_enqueue(field(1:rank - rank, :), 0, ALLFOLD_FLOAT64, ALLFOLD_SUM, total, MPI_COMM_WORLD, stream)
  call check(total == 0, 'an empty section on a stream')
  call allfold_accumulate_dot_enqueue(pair, pair, 1, ALLFOLD_FLOAT64, sums(1), stream)
  call allfold_accumulate_enqueue(pair, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, sums(2), stream)
  call allfold_totals_enqueue(sums, 2, totals, MPI_COMM_WORLD, stream)
  call check(all(totals == [9, 3] * ranks), 'enqueued fields')
  call allfold_allreduce_enqueue(MPI_IN_PLACE, pair, 2, ALLFOLD_FLOAT64, ALLFOLD_SUM, MPI_COMM_WORLD, stream)
  call check(all(pair == [3, 4] * ranks), 'an enqueued allreduce')
  allocate (blocks(ranks))
  call allfold_allgather_enqueue(rank, blocks, 1, ALLFOLD_INT32, MPI_COMM_WORLD, stream)
  call allfold_reduce_scatter_enqueue(blocks, i, 1, ALLFOLD_INT32, ALLFOLD_SUM, MPI_COMM_WORLD, stream)
  call check(i == rank * ranks, 'an allgather and a reduce-scatter')
  call allfold_bcast_enqueue(i, 1, ALLFOLD_INT32, 1, MPI_COMM_WORLD, stream)
  call allfold_stream_query(MPI_COMM_WORLD, error)
  call check(i == ranks .and. error == MPI_SUCCESS, 'a broadcast')
  deallocate (blocks)

  floats(2) = ieee_value(0.0, ieee_positive_inf)
  call allfold_check(floats, 3, ALLFOLD_FLOAT32, ALLFOLD_FIND_NOT_FINITE, found, first)
  call check(found == 1 .and. first == 2, 'an infinity')
  call allfold_check(floats, 3, ALLFOLD_FLOAT32, ALLFOLD_FIND_NAN, found, first)
  call check(found == 0 .and. first == 0, 'no NaN')
  call allfold_set('ALLFOLD_HOST_CHUNK', '64K ', error)
  call check(error == MPI_SUCCESS, 'a setting')
  call allfold_release(MPI_COMM_WORLD)
  call allfold_statistic('calls', found)
  call check(found > calls, 'a statistic')

  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, error)
  call allfold_total(pair, 2, ALLFOLD_FLOAT64, ALLFOLD_PROD, total, MPI_COMM_WORLD, error)
  call check(error /= MPI_SUCCESS, 'an error')
  call allfold_last_bad_value(i, first)
  call check(i == -1 .and. first == 0, 'no bad value yet')
  floats = 1
  if (rank == 1) floats(3) = ieee_value(0.0, ieee_quiet_nan)
  call allfold_allreduce(MPI_IN_PLACE, floats, 3, ALLFOLD_FLOAT32, ALLFOLD_SUM, MPI_COMM_WORLD, error)
  call allfold_last_bad_value(rank=i)
  call allfold_last_bad_value(element=first)
  call check(error /= MPI_SUCCESS .and. i == 1 .and. first == 3, 'a bad value')
  call allfold_device_comm_create(MPI_COMM_WORLD, handle, error)
  call check(error /= MPI_SUCCESS, 'a handle without a GPU')
  call allfold_device_comm_free(handle, error)
  call check(error /= MPI_SUCCESS, 'freeing that')

  if (rank == 0) print '(a, 2(1x, i0))', allfold_version(), c_sizeof(sums(1)), c_sizeof(handle)
  call MPI_Finalize(error)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine
end program
