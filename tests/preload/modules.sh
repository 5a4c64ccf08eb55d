# shellcheck shell=bash
# Each module keeps what the loader would have given it. MPICH, unlike Open MPI 4, stays local.
# shellcheck source=tests/preload/common.sh
. "$SOURCE/tests/preload/common.sh"

use_mpi mpich
make_host
# All of these end in tail calls.
cat >solver.c <<'END'
#include <mpi.h>
static int one = 1, total;
int init(void) { return MPI_Init(0, 0); }
int add(void) { return MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
int sum(void) { return total; }
int stop(void) { return MPI_Finalize(); }
END
module solver.so -O2 solver.c
echo 'int MPI_Init(int *argc, char ***argv) { return 5; }
int MPI_Allreduce(int a, int b, int c, int d, int e, int f) { return a + f; }' >stubs.c
echo 'int MPI_Init(int *, char ***), MPI_Allreduce(int, int, int, int, int, int);
int serial_init(void) { return MPI_Init(0, 0); }
int serial_add(void) { return MPI_Allreduce(3, 0, 0, 0, 0, 4); }
int serial_twice(void) { return 2 * MPI_Allreduce(3, 0, 0, 0, 0, 4); }' >serial.c

library() { exits 0 cc -O2 -shared -fPIC -Wl,--no-as-needed -o "$@"; }

# prints WORDS STEP...: on each of two ranks, without and with Allfold. The report is in `err`.
prints() {
    local wanted
    wanted=$(xargs printf '%s: %s\n' <<<"$1 $1" | sort)
    launch 2 ./host "${@:2}"
    same "$(grep -v '^tool' out | sort)" "$wanted"
    launch 2 "$RUN" --report ./host "${@:2}"
    same "$(grep -v '^tool' out | sort)" "$wanted"
}

# Stubs with other answers, and their callers.
make_other_serial() {
    sed 's/a + f/a * f/' stubs.c >other-stubs.c
    library other-stubs.so other-stubs.c
    library other.so serial.c "$PWD/other-stubs.so"
}

stubs_stay_their_callers() {
    library stubs.so stubs.c
    library serial.so serial.c "$PWD/stubs.so"
    exits 0 "$RUN" ./host ./serial.so serial_init serial_add
    same "$(xargs <out)" 'serial_init: 5 serial_add: 7'
    prints 'init 0 serial_add 7 add 0 sum 2 stop 0' ./serial.so ./solver.so init ./serial.so serial_add \
        ./solver.so add sum stop
    same "$(calls_on host)" 2
    prints 'init 0 add 0 serial_twice 14 serial_add 7 stop 0' ./solver.so init add \
        ./serial.so serial_twice serial_add ./solver.so stop

    # Only the module links the stubs, or it holds them itself.
    library bare.so serial.c
    library top.so "$PWD/bare.so" "$PWD/stubs.so"
    prints 'init 0 serial_twice 14 stop 0' ./solver.so init ./top.so serial_twice ./solver.so stop
    library whole.so serial.c stubs.c
    prints 'init 0 serial_twice 14 stop 0' ./solver.so init ./whole.so serial_twice ./solver.so stop
    library both.so serial.c stubs.c "$PWD/solver.so"
    prints 'init 0 serial_twice 14 stop 0' ./solver.so init ./both.so serial_twice ./solver.so stop
}

a_pointer_to_a_stub_stays_one() {
    echo 'int MPI_Allreduce(int, int, int, int, int, int);
static int (*saved)(int, int, int, int, int, int);
int save(void) { saved = MPI_Allreduce; return 0; }
int call(void) { return 2 * saved(3, 0, 0, 0, 0, 4); }' >saver.c
    library saver.so saver.c stubs.c
    prints 'save 0 init 0 call 14 stop 0' ./saver.so save ./solver.so init ./saver.so call ./solver.so stop
    library saver.so -nostartfiles saver.c stubs.c
    prints 'save 0 init 0 call 14 stop 0' ./saver.so save ./solver.so init ./saver.so call ./solver.so stop
}

pointers_keep_their_values() {
    cat >pointers.c <<'END'
#include <mpi.h>
static int one = 1, total;
__typeof__(MPI_Allreduce) *variable = MPI_Allreduce, *saved;
int change(void) { variable = MPI_Scan; saved = MPI_Allreduce; return 0; }
int call(void) { return saved(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
int reduce(void) { return 2 * MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
int kept(void) { return (variable == MPI_Scan) + (saved == MPI_Allreduce); }
int sum(void) { return total; }
END
    module pointers.so -O2 pointers.c
    library serial.so serial.c stubs.c
    prints 'init 0 change 0 reduce 0 kept 2 call 0 sum 2 stop 0' ./solver.so init \
        ./pointers.so change reduce kept ./serial.so ./pointers.so call sum ./solver.so stop
    same "$(calls_on host)" 4
}

threads_may_race_to_a_stub() {
    echo '#include <dlfcn.h>
#include <pthread.h>
static pthread_barrier_t barrier;
static int (*add)(void);
static _Atomic int total;
static void *work(void *unused) { pthread_barrier_wait(&barrier); total += add(); return unused; }
int main(int argc, char **argv) {
    pthread_t threads[4];
    if (argc > 2) dlopen(argv[2], RTLD_NOW);
    add = dlsym(dlopen("./serial.so", RTLD_NOW), argv[1]);
    pthread_barrier_init(&barrier, 0, 4);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
    return total != 4 * add();
}' >race.c
    library serial.so serial.c stubs.c
    exits 0 cc -pthread race.c -o race -ldl
    for _ in {1..200}; do exits 0 env "LD_PRELOAD=$LIBRARY" ./race serial_add; done
    for _ in {1..50}; do exits 0 env "LD_PRELOAD=$LIBRARY" ./race serial_twice ./solver.so; done
    library serial.so -nostartfiles serial.c stubs.c
    for _ in {1..50}; do exits 0 env "LD_PRELOAD=$LIBRARY" ./race serial_add ./solver.so; done
}

# Both calls return to the same place, as do those of a module that is loaded where another was.
a_place_may_call_either() {
    library serial.so serial.c stubs.c
    prints 'init 0 add 0 serial_add 7 add 0 stop 0' ./solver.so init add ./serial.so serial_add \
        ./solver.so add stop
    same "$(calls_on host)" 4
    library no-plt.so -fno-plt serial.c stubs.c
    prints 'serial_add 7 init 0 add 0 sum 2 stop 0' ./no-plt.so serial_add ./solver.so init add sum stop
}

# Sets up solve.so, which has serial.so's `iterate` call the solver back.
make_solve() {
    echo '#include <dlfcn.h>
int add(void);
int solve(void) {
    return ((int (*)(int (*)(void)))dlsym(dlopen("./serial.so", RTLD_NOW), "iterate"))(add);
}' >solve.c
    module solve.so -O2 solve.c solver.c -ldl
}

a_stubs_library_may_call_back() {
    echo 'int iterate(int (*step)(void)) { return 2 * step(); }' >iterate.c
    library serial.so "$@" serial.c iterate.c stubs.c
    make_solve
    prints 'init 0 serial_twice 14 solve 0 sum 2 stop 0' ./solve.so init ./serial.so serial_twice \
        ./solve.so solve sum stop
    same "$(calls_on host)" 2
}

a_stubs_address_takes_no_callback() { a_stubs_library_may_call_back -fno-plt; }

what_a_constructor_loads_stays_local() {
    library serial.so serial.c stubs.c
    echo '#include <dlfcn.h>
__attribute__((constructor)) static void begin(void) { dlopen("./serial.so", RTLD_NOW); }' >early.c
    library early.so early.c -ldl
    exits 0 cc "$HERE/host.c" -o host -Wl,--no-as-needed "$PWD/early.so" -ldl
    prints 'init 0 add 0 sum 2 serial_twice 14 stop 0' ./solver.so init add sum ./serial.so serial_twice \
        ./solver.so stop
    same "$(calls_on host)" 2
}

a_stubs_default_version_counts() {
    echo 'int old(void) { return 1; } int now(void) { return 5; }
__asm__(".symver old, MPI_Init@A; .symver now, MPI_Init@@B; .symver old, MPI_Init@C");' >three.c
    echo 'A {}; B {}; C {};' >versions
    library three.so three.c -Wl,--version-script=versions
    library user.so serial.c "$PWD/three.so"
    exits 0 "$RUN" ./host ./user.so serial_init
    same "$(<out)" 'serial_init: 5'
}

# With many libraries, on the smallest stack, and while the loader is busy.
any_thread_may_call_a_stub() {
    echo '#include <limits.h>
#include <pthread.h>
int serial_twice(void);
static int result;
static void *work(void *unused) { result = serial_twice(); return unused; }
__attribute__((constructor)) static void begin(void) {
    pthread_t thread; pthread_attr_t small;
    pthread_attr_init(&small); pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_create(&thread, &small, work, 0); pthread_join(thread, 0);
}
int got(void) { return result; }' >thread.c
    library thread.so -pthread thread.c serial.c stubs.c
    library empty.so -xc /dev/null
    for copy in {1..300}; do cp empty.so "copy$copy.so"; done
    exits 0 timeout 20 "$RUN" ./host ./copy*.so ./thread.so got
    same "$(<out)" 'got: 14'
    prints 'init 0 got 14 stop 0' ./solver.so init ./thread.so got ./solver.so stop
}

a_tool_serves_the_whole_module() {
    module tool.so "$HERE/tool.c"
    library top.so "$PWD/tool.so" "$PWD/solver.so"
    prints 'init 0 add 0 sum 2 stop 0' ./top.so init add sum stop
    has out '^tool:$'
    same "$(calls_on host)" 2
}

destructors_may_call_mpi() {
    cat >own.c <<'END'
#include <mpi.h>
#include <stdio.h>
static MPI_Comm comm;
__attribute__((constructor)) static void begin(void) { printf("begin: %d\n", MPI_Comm_dup(MPI_COMM_WORLD, &comm)); }
__attribute__((destructor)) static void finish(void) { printf("finish: %d\n", MPI_Comm_free(&comm)); }
END
    module own.so own.c
    library top.so "$PWD/own.so"
    prints 'init 0 begin 0 finish 0 stop 0' ./solver.so init ./top.so close ./solver.so stop
}

constructors_may_wait_for_a_call() {
    cat >worker.c <<'END'
#include <mpi.h>
#include <pthread.h>
static int total = 1;
static void *work(void *unused) { MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); return unused; }
__attribute__((constructor)) static void begin(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }
int sum(void) { return total; }
END
    module worker.so -pthread worker.c
    echo '#include <mpi.h>
int init(void) { return MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &(int){0}); }
int stop(void) { return MPI_Finalize(); }' >threads.c
    module threads.so threads.c
    cat >tail.c <<'END'
#include <mpi.h>
#include <threads.h>
static int total = 1;
static int work(void *unused) { return MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
__attribute__((constructor)) static void begin(void) { thrd_t thread; thrd_create(&thread, work, 0); thrd_join(thread, 0); }
int sum(void) { return total; }
END
    module tail.so -O2 -pthread tail.c
    module read-only.so -O2 -pthread -Wl,-z,relro,-z,now tail.c
    for name in worker tail read-only; do
        prints 'init 0 sum 2 stop 0' ./threads.so init ./$name.so sum ./threads.so stop
        same "$(calls_on host)" 2
    done

    # The call is the first into a tool, which comes with the module or has come before MPI_Init.
    module tool.so -DNO_INIT "$HERE/tool.c"
    module traced.so -pthread worker.c -Wl,--no-as-needed "$PWD/tool.so"
    prints 'init 0 sum 2 stop 0' ./threads.so init ./traced.so sum ./threads.so stop
    same "$(calls_on host)" 2
    prints 'init 0 sum 2 stop 0' ./tool.so ./threads.so init ./traced.so sum ./threads.so stop
    same "$(calls_on host)" 2
    module tool.so -nostartfiles -DNO_INIT "$HERE/tool.c"
    prints 'init 0 sum 2 stop 0' ./threads.so init ./traced.so sum close ./threads.so stop
    same "$(calls_on host)" 2
}

a_first_tail_call_finds_its_stub() {
    library serial.so serial.c stubs.c
    library no-plt.so -fno-plt serial.c stubs.c
    library old-hash.so -Wl,--hash-style=sysv serial.c stubs.c
    for name in serial no-plt old-hash; do
        prints 'serial_init 5 init 0 serial_add 7 add 0 sum 2 stop 0' ./solver.so ./$name.so serial_init \
            ./solver.so init ./$name.so serial_add ./solver.so add sum stop
        same "$(calls_on host)" 2
    done
    prints 'init 0 serial_add 7 add 0 sum 2 stop 0' lazy ./solver.so init lazy ./serial.so serial_add \
        lazy ./solver.so add sum stop
    same "$(calls_on host)" 2
}

two_sets_of_stubs_stay_apart() {
    library serial.so serial.c stubs.c
    make_other_serial
    prints 'serial_add 12 serial_add 7' ./other.so ./serial.so ./other.so serial_add ./serial.so serial_add
    prints 'serial_add 12 serial_add 7' lazy ./other.so lazy ./serial.so ./other.so serial_add \
        ./serial.so serial_add
}

# Sets up second.so, whose MPI has no back end.
make_second_mpi() {
    echo 'int PMPI_Get_version(int *major, int *minor) { return 0; }' >version.c
    library libsecond.so version.c stubs.c
    library second.so serial.c "$PWD/libsecond.so"
}

two_mpis_stay_apart() {
    make_second_mpi
    prints 'serial_init 5 init 0 serial_add 7 add 0 sum 2 stop 0' ./solver.so ./second.so serial_init \
        ./solver.so init ./second.so serial_add ./solver.so add sum stop
    same "$(calls_on host)" 2
}

# Open MPI 4 is global from its MPI_Init on, before the served MPI's first call.
a_global_second_mpi_takes_no_call() {
    (use_mpi openmpi && module second.so -O2 solver.c)
    exits 0 "$RUN" --report ./host ./solver.so ./second.so init add ./solver.so init add sum stop ./second.so stop
    has out '^sum: 1$'
    has err '^allfold: report on '
    same "$(calls_on host)" 1
}

the_first_mpi_that_stays_is_served() {
    make_second_mpi
    prints 'init 0 add 0 sum 2 stop 0' ./second.so ./solver.so init add sum stop
    says_once 'ALLFOLD_REPORT has no effect: the program uses /.*/libmpi.* another MPI before'
    prints 'init 0 add 0 sum 2 stop 0' ./second.so close ./solver.so init add sum stop
    same "$(calls_on host)" 2
}

a_reloaded_module_is_bound_again() {
    library serial.so serial.c stubs.c
    make_other_serial
    prints 'init 0 serial_add 7 serial_add 7 serial_add 12 add 0 sum 2 stop 0' ./solver.so init \
        ./serial.so serial_add close ./serial.so serial_add close ./other.so serial_add close \
        ./solver.so add sum stop
}

a_stub_keeps_its_address() {
    echo 'int MPI_Allreduce(int, int, int, int, int, int);
static void *volatile saved;
__attribute__((constructor)) static void save(void) { saved = MPI_Allreduce; }
int kept(void) { return saved == MPI_Allreduce; }' >saver.c
    library saver.so saver.c stubs.c
    prints 'init 0 kept 1 stop 0' ./saver.so ./solver.so init ./saver.so kept ./solver.so stop
}

# The second module exports nothing, which leaves its hash table empty.
a_weak_reference_is_null_at_once() {
    cat >weak.c <<'END'
#include <stdio.h>
int MPI_Wait(void *, void *) __attribute__((weak));
__attribute__((constructor)) static void begin(void) { printf("found: %d\n", MPI_Wait != 0); }
END
    library weak.so weak.c serial.c -Wl,-z,lazy
    library silent.so weak.c
    prints 'found 0' lazy ./weak.so
    prints 'init 0 found 0 stop 0' ./solver.so init ./silent.so ./solver.so stop
}

a_library_is_global_from_its_time() {
    library serial.so serial.c stubs.c
    prints 'init 0 serial_twice 14 stop 0' ./solver.so ./serial.so global ./solver.so init \
        ./serial.so serial_twice ./solver.so stop
    module shadowed.so -O2 solver.c stubs.c
    prints 'init 0 add 0 sum 2 stop 0' ./solver.so init global ./solver.so ./shadowed.so add sum stop
    same "$(calls_on host)" 2
    library stubs.so stubs.c
    prints 'init 0 add 0 sum 2 stop 0' ./stubs.so ./solver.so global ./stubs.so ./solver.so init add sum stop
}

a_global_library_stays_for_its_users() {
    library stubs.so stubs.c
    library bare.so serial.c
    prints 'serial_add 7' global ./stubs.so ./bare.so ./stubs.so close close ./bare.so serial_add
}

# The stubs' constructor must still come after that of the library which they link.
a_modules_stubs_stay_for_their_users() {
    echo 'int ready; __attribute__((constructor)) static void begin(void) { ready = 1; }' >first.c
    echo 'extern int ready; static int seen;
__attribute__((constructor)) static void begin(void) { seen = ready; }
int in_order(void) { return seen; }' >next.c
    library bare.so serial.c first.c
    library stubs.so stubs.c next.c "$PWD/bare.so"
    library whole.so -xc /dev/null -xnone "$PWD/stubs.so"
    for name in whole stubs; do
        prints 'in_order 1 serial_add 7' ./$name.so ./bare.so ./$name.so in_order close close \
            ./bare.so serial_add
    done
}

a_lazy_import_waits_for_its_library() {
    library stubs.so stubs.c
    library bare.so serial.c
    exits 0 "$MPICC" -c -fPIC -O2 solver.c
    library unlinked.so solver.o
    prints 'init 0 add 0 sum 2 stop 0' lazy ./unlinked.so global ./solver.so lazy ./unlinked.so init add sum stop
    same "$(calls_on host)" 2
    prints 'init 0 serial_add 7 serial_twice 14 stop 0' lazy ./bare.so ./solver.so init global ./stubs.so \
        lazy ./bare.so serial_add serial_twice ./solver.so stop
    prints 'serial_add 7 serial_add 7' lazy ./bare.so global ./stubs.so lazy ./bare.so serial_add \
        ./stubs.so close close lazy ./bare.so serial_add
}

deep_binding_keeps_its_order() {
    library stubs.so stubs.c
    make_other_serial
    prints 'serial_add 12' global ./stubs.so deep ./other.so serial_add
    prints 'serial_add 12' global ./stubs.so deep lazy ./other.so serial_add
    prints 'serial_add 7' global ./stubs.so lazy ./other.so serial_add
    prints 'init 0 serial_add 7 add 0 sum 2 stop 0' ./solver.so init global ./stubs.so lazy ./other.so \
        serial_add ./solver.so add sum stop
    prints 'init 0 serial_add 12 stop 0' global ./solver.so init deep lazy ./other.so serial_add ./solver.so stop
}

a_constructor_may_wait_for_the_first_call() {
    echo '#include <threads.h>
int serial_twice(void);
static int result;
static int work(void *unused) { return result = serial_twice(); }
__attribute__((constructor)) static void begin(void) { thrd_t thread; thrd_create(&thread, work, 0); thrd_join(thread, 0); }
int got(void) { return result; }' >thread.c
    library thread.so -pthread thread.c serial.c stubs.c
    exits 0 timeout 20 "$RUN" ./host ./solver.so ./thread.so got
    same "$(<out)" 'got: 14'
}

loading_leaves_no_error_behind() {
    echo '#include <dlfcn.h>
#include <iconv.h>
static int has_error;
__attribute__((constructor)) static void begin(void) { has_error = dlerror() != 0; }
int stray(void) { return has_error; }
int kept(void) { dlopen("./bad.so", RTLD_NOW); iconv_open("KOI8-R", "UTF-8"); return dlerror() != 0; }' >errors.c
    echo 'extern int none; int *address = &none;' >bad.c
    library bad.so bad.c
    library errors.so errors.c serial.c stubs.c -ldl
    prints 'stray 0 kept 1' ./errors.so stray kept
}

a_module_needs_no_start_files() {
    library serial.so -nostartfiles serial.c stubs.c
    prints 'serial_add 7' ./serial.so serial_add
    library no-plt.so -nostartfiles -fno-plt serial.c stubs.c
    for name in serial no-plt; do
        prints 'init 0 add 0 serial_add 7 serial_twice 14 add 0 sum 2 serial_add 7 stop 0' ./solver.so init add \
            ./$name.so serial_add serial_twice ./solver.so add sum ./$name.so serial_add ./solver.so stop
        same "$(calls_on host)" 4
        ! grep -a 'cannot tell' err || fail "a false alarm"
    done

    # The module comes last, or the next one's start files would give it away.
    library seen.so serial.c stubs.c
    for flag in -fplt -fno-plt; do
        module missed.so -O2 -nostartfiles $flag solver.c
        prints 'init 0 serial_add 7 add 0 sum 2 serial_add 7 add 0 stop 0' ./solver.so ./seen.so ./missed.so init \
            ./seen.so serial_add ./missed.so add sum ./seen.so serial_add ./missed.so add stop
        same "$(calls_on host)" 4
    done
}

# Nothing shows which of the two has made a tail call.
a_guess_is_named() {
    library serial.so -nostartfiles serial.c stubs.c
    module missed.so -O2 -nostartfiles solver.c
    launch 1 "$RUN" ./host ./solver.so ./serial.so ./missed.so init add sum ./serial.so serial_twice \
        ./missed.so stop
    same "$(xargs <out)" 'init: 0 add: 0 sum: 1 serial_twice: 14 stop: 0'
    says_once 'cannot tell whether \./missed\.so or \./serial\.so has called MPI_Init'
}

# Sets up asker.so, which has stubs, and solver.so; both with functions that ask dlsym.
make_askers() {
    echo '#include <dlfcn.h>
static int has(void *handle, const char *name) { void *found = dlsym(handle, name); return 10 * (found != 0) + (dlerror() != 0); }
int has_own(void) { return has(RTLD_DEFAULT, "MPI_Allreduce"); }
int has_global(void) { return has(dlopen(0, RTLD_NOW), "MPI_Allreduce"); }
int has_scan(void) { return has(RTLD_DEFAULT, "MPI_Scan"); }' >has.c
    echo '#include <dlfcn.h>
static int (*found)(int, int, int, int, int, int);
int find(void) { found = dlsym(RTLD_DEFAULT, "MPI_Allreduce"); return 0; }
int call(void) { return found(3, 0, 0, 0, 0, 4); }' >ask.c
    library asker.so -D_GNU_SOURCE ask.c has.c stubs.c -ldl
    echo '#include <dlfcn.h>
#include <mpi.h>
static __typeof__(MPI_Allreduce) *found;
static int total = 1;
int find(void) { found = dlsym(RTLD_DEFAULT, "MPI_Allreduce"); return found == MPI_Allreduce; }
int call(void) { return found(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
int got(void) { return total; }' >ask-mpi.c
    module solver.so -O2 -D_GNU_SOURCE solver.c ask-mpi.c has.c
}

dlsym_answers_each_module() {
    make_askers
    library missed.so -nostartfiles serial.c stubs.c
    prints 'init 0 add 0 find 0 call 7 find 1 call 0 got 2 stop 0' ./solver.so init add ./asker.so \
        ./missed.so ./asker.so find call ./solver.so find call got stop
    same "$(calls_on host)" 4

    # A library that is global by now comes first, and can still be closed.
    make_other_serial
    prints 'find 0 call 12 init 0 add 0 sum 2 stop 0' ./asker.so global ./other-stubs.so ./asker.so find call close \
        close ./other-stubs.so close close ./solver.so init add sum stop
}

# It links no MPI, and its dlsym is the loader's own, so it gets the exported function.
a_deep_modules_pointer_is_no_stubs() {
    make_askers
    library missed.so -nostartfiles serial.c stubs.c
    exits 0 "$MPICC" -c -fPIC -D_GNU_SOURCE ask-mpi.c
    library deep.so ask-mpi.o -ldl
    launch 2 "$RUN" --report ./host ./missed.so serial_twice global ./solver.so init deep ./deep.so find call got \
        ./solver.so stop
    same "$(grep -c '^got: 2$' out) $(calls_on host)" "2 2"
}

what_the_program_has_found_stays() {
    echo '#include <dlfcn.h>
int main(void) {
    void *stubs = dlopen("./stubs.so", RTLD_NOW | RTLD_GLOBAL);
    int (*init)(int *, char ***) = dlsym(RTLD_DEFAULT, "MPI_Init");
    dlclose(stubs);
    return init(0, 0);
}' >finder.c
    library stubs.so stubs.c
    exits 0 cc -D_GNU_SOURCE finder.c -o finder -ldl
    exits 5 ./finder
    exits 5 "$RUN" ./finder
}

a_shared_library_searches_all_its_modules() {
    make_askers
    library has.so -D_GNU_SOURCE has.c -ldl
    library first.so -xc /dev/null -xnone "$PWD/has.so"
    module second.so solver.c -Wl,--no-as-needed "$PWD/first.so"
    prints 'has_own 1 has_own 10' ./first.so has_own ./second.so ./first.so has_own

    library stubs.so stubs.c
    library bare.so serial.c
    library top.so "$PWD/bare.so" "$PWD/stubs.so"
    prints 'init 0 serial_twice 14 stop 0' lazy ./bare.so ./solver.so init ./top.so serial_twice ./solver.so stop
}

# Its import of dlsym makes it look like a tool, once the MPI is global.
a_callback_makes_no_tool_of_stubs() {
    echo '#include <dlfcn.h>
int iterate(int (*step)(void)) { return 2 * step() + !dlsym(RTLD_DEFAULT, "puts"); }' >iterate.c
    library serial.so -D_GNU_SOURCE iterate.c stubs.c -ldl
    make_solve
    prints 'init 0 solve 0 sum 2 stop 0' ./serial.so global ./solve.so init solve sum stop
    same "$(calls_on host)" 2
    launch 2 "$RUN" --disable ./host ./serial.so global ./solve.so init solve sum stop
    same "$(grep -c '^sum: 2$' out)" 2
}

# Python's threadpoolctl holds the list like this while it waits for the thread that probes.
a_probe_waits_for_no_list_of_objects() {
    echo '#include <dlfcn.h>
#include <link.h>
#include <threads.h>
static int probe(void *program) { return dlsym(program, "MPI_Init") != 0; }
static int hold(struct dl_phdr_info *object, size_t size, void *program) {
    thrd_t thread; int found;
    thrd_create(&thread, probe, program); thrd_join(thread, &found);
    return 10 + found;
}
int held(void) { return dl_iterate_phdr(hold, dlopen(0, RTLD_NOW)); }' >hold.c
    library hold.so -D_GNU_SOURCE -pthread hold.c -ldl
    exits 0 timeout 20 "$RUN" ./host ./hold.so held global ./solver.so ./hold.so held
    same "$(xargs <out)" 'held: 10 held: 11'
    # Nobody imports the function, as where Python opens the MPI by ctypes.
    make_second_mpi
    exits 0 timeout 20 "$RUN" ./host global ./libsecond.so ./hold.so held
    same "$(<out)" 'held: 11'
}

# Python's callbacks hold the list while they wait for the interpreter, which the caller may have.
no_call_waits_for_the_list_of_objects() {
    echo '#include <dlfcn.h>
#include <link.h>
#include <threads.h>
int add(void);
static int probe(void *name) { return dlsym(RTLD_DEFAULT, name) != 0; }
static int probe_own(void *unused) { return probe("MPI_Reduce"); }
static int probe_next(void *unused) { return dlsym(RTLD_NEXT, "MPI_Reduce") != 0; }
static int hold(struct dl_phdr_info *object, size_t size, void *work) {
    thrd_t thread; int result;
    thrd_create(&thread, (thrd_start_t)work, 0); thrd_join(thread, &result);
    return 10 + result;
}
int own(void) { return dl_iterate_phdr(hold, probe_own); }
int next(void) { return dl_iterate_phdr(hold, probe_next); }
int first_call(void) { return dl_iterate_phdr(hold, add); }' >hold.c
    library hold.so -D_GNU_SOURCE -O0 -pthread hold.c "$PWD/solver.so" -ldl
    echo 'int add(void) { return 0; }' >nothing.c
    library alone.so -D_GNU_SOURCE -O0 -pthread hold.c nothing.c -ldl
    prints 'own 10 own 11 next 11 own 10 next 10 init 0 first_call 10 sum 2 stop 0' \
        ./alone.so own ./hold.so own next ./alone.so own next ./solver.so init ./hold.so first_call ./solver.so sum stop
    same "$(calls_on host)" 2
    # The MPI has come with the program.
    exits 0 cc "$HERE/host.c" -o host -Wl,--no-as-needed "$PWD/solver.so" -ldl
    prints 'init 0 first_call 10 sum 2 stop 0' ./solver.so init ./hold.so first_call ./solver.so sum stop
    same "$(calls_on host)" 2
}

# As patchelf leaves the libraries of many Python wheels.
program_headers_may_have_moved() {
    echo '#include <dlfcn.h>
int probe(void) { return dlsym(RTLD_DEFAULT, "MPI_Allreduce") != 0; }' >probe.c
    library moved.so -D_GNU_SOURCE -O0 -Wl,-z,max-page-size=0x200000 probe.c stubs.c -ldl
    exits 0 python3 -c 'import struct
data = bytearray(open("moved.so", "rb").read())
at, size, count = *struct.unpack_from("<Q", data, 32), *struct.unpack_from("<HH", data, 54)
data += bytes(0x100000 - len(data) % 8)
struct.pack_into("<Q", data, 32, len(data))
open("moved.so", "wb").write(data + data[at:at + size * count])'
    prints 'probe 1' ./moved.so probe
}

# The front may or may not hear of later loads.
a_late_driver_is_noticed() {
    local mode
    echo '#include <mpi.h>
#include <sys/mman.h>
int add_mapped(void) {
    int *data = mmap(0, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}' >mapped.c
    module plain.so mapped.c solver.c
    module linked.so mapped.c solver.c "$LIBRARY" -Wl,-rpath,"${LIBRARY%/*}"
    library libamdhip64.so -xc /dev/null
    launch 2 "$RUN" --report ./host ./plain.so init add_mapped ./libamdhip64.so ./plain.so add_mapped stop
    same "$(calls_on host) $(calls_on mpi)" '2 2'
    grep -q __asan_init "$LIBRARY" || for mode in lazy deep; do
        launch 2 env ALLFOLD_REPORT=1 ./host "$mode" ./linked.so init add_mapped ./libamdhip64.so \
            ./linked.so add_mapped stop
        same "$(calls_on host) $(calls_on mpi)" '2 2'
    done
}

a_last_call_runs_no_constructor_again() {
    echo '#include <stdio.h>
__attribute__((constructor)) static void begin(void) { puts("begun"); }' >begin.c
    echo 'int serial_twice(void); __attribute__((destructor)) static void end(void) { serial_twice(); }' >end.c
    library stubs.so stubs.c begin.c
    library bare.so serial.c end.c
    library top.so -xc /dev/null -xnone "$PWD/stubs.so"
    exits 0 "$RUN" ./host ./top.so lazy ./bare.so global ./top.so
    same "$(<out)" begun
}

dlsym_misses_what_is_not_there() {
    make_askers
    prints 'has_own 10 has_global 1 has_scan 1 has_scan 10 has_global 10 has_scan 10' ./solver.so ./asker.so \
        has_own has_global has_scan ./solver.so has_scan global ./solver.so ./asker.so has_global has_scan
}

# It asks for the next function before there is an MPI, and its calls are tail calls.
a_tool_ahead_reaches_a_modules_mpi() {
    echo '#include <dlfcn.h>
static int (*next)(long, long, long, long, long, long);
__attribute__((constructor)) static void begin(void) { next = dlsym(RTLD_NEXT, "MPI_Allreduce"); }
int MPI_Allreduce(long a, long b, long c, long d, long e, long f) { return next(a, b, c, d, e, f); }' >ahead.c
    library ahead.so -D_GNU_SOURCE ahead.c -ldl
    launch 2 env ALLFOLD_REPORT=1 "LD_PRELOAD=$PWD/ahead.so:$LIBRARY" ./host ./solver.so init add sum stop
    same "$(grep -c '^sum: 2$' out) $(calls_on host)" "2 2"
}

# With -rdynamic or -lallfold, the program exports its __gmon_start__.
a_program_may_be_profiled() {
    local flags
    command -v gprof >/dev/null || skip "needs gprof"
    library serial.so serial.c stubs.c
    for flags in -pie -rdynamic "$LIBRARY"; do
        exits 0 cc -pg "$HERE/host.c" -o host -Wl,--no-as-needed "$flags" -Wl,-rpath,"${LIBRARY%/*}" -ldl
        prints 'init 0 add 0 serial_twice 14 sum 2 stop 0' ./solver.so init add ./serial.so serial_twice \
            ./solver.so sum stop
        same "$(calls_on host)" 2
        prints 'init 0 serial_add 7 add 0 sum 2 stop 0' ./serial.so ./solver.so init ./serial.so serial_add \
            ./solver.so add sum stop
        same "$(calls_on host)" 2
        rm gmon.out
        exits 0 "$RUN" ./host ./serial.so serial_add
        exits 0 gprof -b -p -z host gmon.out
        has out ' main$'
    done
}

a_sanitized_program_keeps_its_stubs() {
    local sanitizer has_run=no
    library serial.so serial.c stubs.c
    make_other_serial
    for sanitizer in address thread; do
        { cc -fsanitize=$sanitizer "$HERE/host.c" -o host -ldl && ./host; } 2>/dev/null || continue
        [[ $sanitizer == address ]] || ! grep -q __asan_init "$LIBRARY" || continue
        exits 0 "$RUN" ./host ./serial.so ./other.so ./serial.so serial_add ./other.so serial_add
        same "$(xargs <out)" 'serial_add: 7 serial_add: 12'
        has_run=yes
    done
    [[ $has_run == yes ]] || skip "needs ASan or TSan"
}

"$@"
