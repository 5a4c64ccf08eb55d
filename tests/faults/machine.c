/* Machines that limit or forbid what a library might need. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/faults/fault.h"
#include "tests/faults/restart.h"
#include "tests/mpi/trial.h"

static void run_all_sizes(const char *route)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 2 * MIB);
    trial.route = route;
    for (trial.count = 2; trial.count <= 2 * MIB / sizeof(float); trial.count *= 8)
        trial_run(&trial);
    trial_close(&trial);
}

static void skip_unless_all(bool can, const char *reason)
{
    int all = can;
    PMPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!all)
        skip_job(reason);
}

static void start_under_limit(int resource, rlim_t value, int rank)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    allfold_stop();
    if (job.rank == rank)
        setrlimit(resource, &(struct rlimit){value, limit.rlim_max});
    int status = allfold_start();
    setrlimit(resource, &limit);
    expect(status == MPI_SUCCESS, "MPI_Init fails");
    run_all_sizes("exchange");
}

BEHAVIOUR(a_rank_has_no_descriptor_left)
{
    start_under_limit(RLIMIT_NOFILE, 3, 0);
    start_under_limit(RLIMIT_NOFILE, 3, 1);
}

/* Past this limit the kernel sends SIGXFSZ. */
BEHAVIOUR(files_must_be_small)
{
    start_under_limit(RLIMIT_FSIZE, MIB, 0);
}

/* As a container's filter does. It stays, so this comes last in its job. */
BEHAVIOUR(process_vm_readv_is_forbidden)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    skip_unless_all(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER,
                              &(struct sock_fprog){LENGTH(filter), filter}) == 0,
                    "this kernel has no seccomp filters");
    expect(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == EPERM, "it is allowed");
    allfold_restart();
    run_all_sizes("host");
}

/* In namespaces of this thread's own. The MPI has opened what it needs by now. */
static void use_empty_dev_shm(const char *size)
{
    skip_unless_all(unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
                        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                        mount("shm", "/dev/shm", "tmpfs", 0, size) == 0,
                    "needs the right to make a mount namespace");
}

BEHAVIOUR(dev_shm_is_full)
{
    use_empty_dev_shm("size=4k");
    int filler = open("/dev/shm/filler", O_CREAT | O_RDWR, 0600);
    expect(posix_fallocate(filler, 0, 1) == 0 && posix_fallocate(filler, 0, MIB) == ENOSPC,
           "/dev/shm has room");
    allfold_restart();
    run_all_sizes("host");
    close(filler);
    umount("/dev/shm");
}

static int watcher;

static void expect_nothing_named(void)
{
    char event[4096];
    struct shm_info segments;
    shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
    expect(read(watcher, event, sizeof event) < 0, "a file was made in /dev/shm");
    expect(segments.used_ids == 0, "there is a System V segment");
}

/* What has no name at any system call leaves nothing behind, wherever a SIGKILL falls. */
BEHAVIOUR(nothing_has_a_name_at_any_moment)
{
    use_empty_dev_shm("size=64m");
    watcher = inotify_init1(IN_NONBLOCK);
    if (inotify_add_watch(watcher, "/dev/shm", IN_CREATE) < 0)
        give_up("cannot watch /dev/shm");
    fault_arm(&(struct fault){.before_each_call = expect_nothing_named});
    allfold_restart();
    run_all_sizes("host");
    fault_arm(NULL);
    expect_nothing_named();
    close(watcher);
    umount("/dev/shm");
}
