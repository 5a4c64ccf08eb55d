// All the inline PTX of these headers, each piece behind a named function.
#pragma once

#include "../pack.cuh"

namespace allfold::ptx
{

// Tags, whose static load and store take packs of 1, 2, 4, 8 or 16 bytes. Packs of 8 and 16 move as
// 64-bit words, since a vector access is atomic only word by word.
#define ALLFOLD_PTX_ACCESS(Name, LOAD, STORE, Address, ADDRESS)                            \
    struct Name {                                                                          \
        template <int Bytes>                                                               \
        static ALLFOLD_DEVICE Pack<Bytes> load(Address at)                                 \
        {                                                                                  \
            uint32_t word;                                                                 \
            uint64_t low, high;                                                            \
            if constexpr (Bytes == 1)                                                      \
                asm volatile(LOAD ".u8 %0, [%1];" : "=r"(word) : ADDRESS(at) : "memory");  \
            else if constexpr (Bytes == 2)                                                 \
                asm volatile(LOAD ".u16 %0, [%1];" : "=r"(word) : ADDRESS(at) : "memory"); \
            else if constexpr (Bytes == 4)                                                 \
                asm volatile(LOAD ".u32 %0, [%1];" : "=r"(word) : ADDRESS(at) : "memory"); \
            else if constexpr (Bytes == 8)                                                 \
                asm volatile(LOAD ".u64 %0, [%1];" : "=l"(low) : ADDRESS(at) : "memory");  \
            else                                                                           \
                asm volatile(LOAD ".v2.u64 {%0, %1}, [%2];"                                \
                             : "=l"(low), "=l"(high)                                       \
                             : ADDRESS(at)                                                 \
                             : "memory");                                                  \
            return assemble<Bytes>(word, low, high);                                       \
        }                                                                                  \
        template <int Bytes>                                                               \
        static ALLFOLD_DEVICE void store(Address at, const Pack<Bytes> &pack)              \
        {                                                                                  \
            [[maybe_unused]] const uint32_t word = pack.word[0];                           \
            if constexpr (Bytes == 1)                                                      \
                asm volatile(STORE ".u8 [%0], %1;" ::ADDRESS(at), "r"(word) : "memory");   \
            else if constexpr (Bytes == 2)                                                 \
                asm volatile(STORE ".u16 [%0], %1;" ::ADDRESS(at), "r"(word) : "memory");  \
            else if constexpr (Bytes == 4)                                                 \
                asm volatile(STORE ".u32 [%0], %1;" ::ADDRESS(at), "r"(word) : "memory");  \
            else if constexpr (Bytes == 8)                                                 \
                asm volatile(STORE ".u64 [%0], %1;" ::ADDRESS(at), "l"(long_word(pack, 0)) \
                             : "memory");                                                  \
            else                                                                           \
                asm volatile(STORE ".v2.u64 [%0], {%1, %2};" ::ADDRESS(at),                \
                             "l"(long_word(pack, 0)), "l"(long_word(pack, 1))              \
                             : "memory");                                                  \
        }                                                                                  \
    }

template <int Bytes>
ALLFOLD_DEVICE uint64_t long_word(const Pack<Bytes> &pack, int i)
{
    uint64_t joined;
    asm("mov.b64 %0, {%1, %2};" : "=l"(joined) : "r"(pack.word[2 * i]), "r"(pack.word[2 * i + 1]));
    return joined;
}

template <int Bytes>
ALLFOLD_DEVICE Pack<Bytes> assemble(uint32_t &word, uint64_t &low, uint64_t &high)
{
    Pack<Bytes> pack;
    if constexpr (Bytes <= 4)
        pack.word[0] = word;
    if constexpr (Bytes >= 8)
        asm("mov.b64 {%0, %1}, %2;" : "=r"(pack.word[0]), "=r"(pack.word[1]) : "l"(low));
    if constexpr (Bytes == 16)
        asm("mov.b64 {%0, %1}, %2;" : "=r"(pack.word[2]), "=r"(pack.word[3]) : "l"(high));
    return pack;
}

ALLFOLD_PTX_ACCESS(Generic, "ld", "st", uint64_t, "l");
ALLFOLD_PTX_ACCESS(Shared, "ld.shared", "st.shared", uint32_t, "r");
ALLFOLD_PTX_ACCESS(Global, "ld.global", "st.global", uint64_t, "l");
ALLFOLD_PTX_ACCESS(Volatile, "ld.volatile.global", "st.volatile.global", uint64_t, "l");
ALLFOLD_PTX_ACCESS(Streaming, "ld.global.cs", "st.global.cs", uint64_t, "l");
ALLFOLD_PTX_ACCESS(RelaxedGpu, "ld.relaxed.gpu.global", "st.relaxed.gpu.global", uint64_t, "l");
ALLFOLD_PTX_ACCESS(RelaxedSystem, "ld.relaxed.sys.global", "st.relaxed.sys.global", uint64_t, "l");
ALLFOLD_PTX_ACCESS(OrderedGpu, "ld.acquire.gpu.global", "st.release.gpu.global", uint64_t, "l");
ALLFOLD_PTX_ACCESS(OrderedSystem, "ld.acquire.sys.global", "st.release.sys.global", uint64_t, "l");
#undef ALLFOLD_PTX_ACCESS

// The toolkit has functions for these two, but nvcc 13.0 can loop for ever on a pointer that has
// been through them.
ALLFOLD_DEVICE uint64_t generic_to_global(const void *pointer)
{
    uint64_t address;
    asm("cvta.to.global.u64 %0, %1;" : "=l"(address) : "l"(pointer));
    return address;
}

ALLFOLD_DEVICE void *global_to_generic(uint64_t address)
{
    void *pointer;
    asm("cvta.global.u64 %0, %1;" : "=l"(pointer) : "l"(address));
    return pointer;
}

ALLFOLD_DEVICE void prefetch_to_l2(const void *address)
{
    asm volatile("prefetch.L2 [%0];" ::"l"(address));
}

// The same value, but the compiler cannot tell.
ALLFOLD_DEVICE int opaque(int value)
{
    asm volatile("" : "+r"(value));
    return value;
}

ALLFOLD_DEVICE unsigned lane()
{
    unsigned lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

ALLFOLD_DEVICE uint64_t global_nanoseconds()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// In a kernel that was launched early, waits until the one before it has ended.
ALLFOLD_DEVICE void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Multimem, on sm_90 and up. A tag's static load folds what all GPUs hold at a multicast address.
// Floats under 64 bits have an instruction for 16 bytes; the others take one for each word.
#define ALLFOLD_PTX_MULTIMEM(Name, OP, WIDE, TYPE, Word, WORD)                             \
    struct Name {                                                                          \
        template <int Bytes>                                                               \
        static ALLFOLD_DEVICE Pack<Bytes> load(uint64_t at)                                \
        {                                                                                  \
            Pack<Bytes> pack{};                                                            \
            if constexpr (WIDE && Bytes == 16) {                                           \
                asm volatile(ALLFOLD_PTX_FOLD OP ".v4" TYPE " {%0, %1, %2, %3}, [%4];"     \
                             : "=r"(pack.word[0]), "=r"(pack.word[1]), "=r"(pack.word[2]), \
                               "=r"(pack.word[3])                                          \
                             : "l"(at)                                                     \
                             : "memory");                                                  \
            } else {                                                                       \
                ALLFOLD_UNROLL                                                             \
                for (int i = 0; i < Bytes / static_cast<int>(sizeof(Word)); i++) {         \
                    Word word;                                                             \
                    asm volatile(ALLFOLD_PTX_FOLD OP TYPE " %0, [%1];"                     \
                                 : WORD(word)                                              \
                                 : "l"(at + i * sizeof word)                               \
                                 : "memory");                                              \
                    pack.set(i, word);                                                     \
                }                                                                          \
            }                                                                              \
            return pack;                                                                   \
        }                                                                                  \
    }
#define ALLFOLD_PTX_FOLD "multimem.ld_reduce.relaxed.sys.global"
#define ALLFOLD_PTX_FLOATS(Name, OP, TYPE) \
    ALLFOLD_PTX_MULTIMEM(Name, OP, true, TYPE, uint32_t, "=r")
#define ALLFOLD_PTX_WORDS(Name, OP, KIND)                                 \
    ALLFOLD_PTX_MULTIMEM(Name##32, OP, false, KIND "32", uint32_t, "=r"); \
    ALLFOLD_PTX_MULTIMEM(Name##64, OP, false, KIND "64", uint64_t, "=l")

namespace multimem
{

ALLFOLD_PTX_FLOATS(AddF32, ".add", ".f32");
ALLFOLD_PTX_FLOATS(AddF16, ".add.acc::f32", ".f16x2");
ALLFOLD_PTX_FLOATS(MinF16, ".min", ".f16x2");
ALLFOLD_PTX_FLOATS(MaxF16, ".max", ".f16x2");
ALLFOLD_PTX_FLOATS(AddBf16, ".add.acc::f32", ".bf16x2");
ALLFOLD_PTX_FLOATS(MinBf16, ".min", ".bf16x2");
ALLFOLD_PTX_FLOATS(MaxBf16, ".max", ".bf16x2");
ALLFOLD_PTX_MULTIMEM(AddF64, ".add", false, ".f64", uint64_t, "=l");
ALLFOLD_PTX_WORDS(AddU, ".add", ".u");
ALLFOLD_PTX_WORDS(MinU, ".min", ".u");
ALLFOLD_PTX_WORDS(MaxU, ".max", ".u");
ALLFOLD_PTX_WORDS(MinS, ".min", ".s");
ALLFOLD_PTX_WORDS(MaxS, ".max", ".s");
ALLFOLD_PTX_WORDS(And, ".and", ".b");
ALLFOLD_PTX_WORDS(Or, ".or", ".b");
ALLFOLD_PTX_WORDS(Xor, ".xor", ".b");

// To every GPU. A store does no arithmetic, so the float form serves all types.
template <int Bytes>
ALLFOLD_DEVICE void store(uint64_t at, const Pack<Bytes> &pack)
{
    if constexpr (Bytes == 4)
        asm volatile("multimem.st.relaxed.sys.global.b32 [%0], %1;" ::"l"(at), "r"(pack.word[0])
                     : "memory");
    else if constexpr (Bytes == 8)
        asm volatile("multimem.st.relaxed.sys.global.b64 [%0], %1;" ::"l"(at),
                     "l"(long_word(pack, 0))
                     : "memory");
    else
        asm volatile("multimem.st.relaxed.sys.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at),
                     "r"(pack.word[0]), "r"(pack.word[1]), "r"(pack.word[2]), "r"(pack.word[3])
                     : "memory");
}

} // namespace multimem

#undef ALLFOLD_PTX_WORDS
#undef ALLFOLD_PTX_FLOATS
#undef ALLFOLD_PTX_MULTIMEM
#undef ALLFOLD_PTX_FOLD

// Orders accesses to the same memory through two addresses, such as a multicast and a plain one.
ALLFOLD_DEVICE void fence_aliases()
{
    asm volatile("fence.proxy.alias;" ::: "memory");
}

// sm_80 and up. NaN if either is; -0 lies below +0.
ALLFOLD_DEVICE float min_or_nan(float a, float b)
{
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

ALLFOLD_DEVICE float max_or_nan(float a, float b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

} // namespace allfold::ptx
