// Loads and stores of aligned packs, and conversions between address spaces. An access of 16 bytes
// is atomic only in its 8-byte halves. On the host, all kinds of access are plain.
#pragma once

#include "detail/ptx.cuh"

namespace allfold
{

// All take generic pointers. From `global` on, these must point into global memory.
enum class Access {
    plain,
    shared,
    global,
    volatile_global,
    streaming, // evict first: for data that is touched once
    relaxed_gpu,
    relaxed_system,
    ordered_gpu, // loads acquire, stores release
    ordered_system
};

ALLFOLD_DEVICE uint64_t global_address(const void *pointer)
{
    return ptx::generic_to_global(pointer);
}

ALLFOLD_DEVICE uint32_t shared_address(const void *pointer)
{
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

template <class T>
ALLFOLD_DEVICE T *global_pointer(uint64_t address)
{
    return static_cast<T *>(ptx::global_to_generic(address));
}

template <class T>
ALLFOLD_DEVICE T *shared_pointer(uint32_t address)
{
    return static_cast<T *>(__cvta_shared_to_generic(address));
}

ALLFOLD_HOST_DEVICE uintptr_t address_of(const void *pointer)
{
    return reinterpret_cast<uintptr_t>(pointer);
}

namespace detail
{

template <int Index, class First, class... Rest>
struct Nth : Nth<Index - 1, Rest...> {
};

template <class First, class... Rest>
struct Nth<0, First, Rest...> {
    using Type = First;
};

template <Access How>
using Instructions = typename Nth<static_cast<int>(How), ptx::Generic, ptx::Shared, ptx::Global,
                                  ptx::Volatile, ptx::Streaming, ptx::RelaxedGpu,
                                  ptx::RelaxedSystem, ptx::OrderedGpu, ptx::OrderedSystem>::Type;

template <Access How>
ALLFOLD_DEVICE auto operand(const void *pointer)
{
    if constexpr (How == Access::plain)
        return address_of(pointer);
    else if constexpr (How == Access::shared)
        return shared_address(pointer);
    else
        return global_address(pointer);
}

} // namespace detail

// `from` must be aligned to Bytes.
template <int Bytes, Access How = Access::plain>
ALLFOLD_HOST_DEVICE Pack<Bytes> load(const void *from)
{
    static_assert(widest_pack(Bytes) == Bytes, "a load moves 1, 2, 4, 8 or 16 bytes");
#ifdef __CUDA_ARCH__
    return detail::Instructions<How>::template load<Bytes>(detail::operand<How>(from));
#else
    Pack<Bytes> pack;
    memcpy(&pack, __builtin_assume_aligned(from, Bytes), Bytes);
    return pack;
#endif
}

template <Access How = Access::plain, int Bytes>
ALLFOLD_HOST_DEVICE void store(void *to, const Pack<Bytes> &pack)
{
    static_assert(widest_pack(Bytes) == Bytes, "a store moves 1, 2, 4, 8 or 16 bytes");
#ifdef __CUDA_ARCH__
    detail::Instructions<How>::store(detail::operand<How>(to), pack);
#else
    memcpy(__builtin_assume_aligned(to, Bytes), &pack, Bytes);
#endif
}

} // namespace allfold
