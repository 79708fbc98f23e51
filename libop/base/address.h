// Three kinds of address. They are distinct types, so that one cannot be passed for another.
#pragma once

#include <compare>
#include <cstdint>

namespace op {

template <class Kind>
struct Address {
    std::uint64_t value = 0;

    friend constexpr auto operator<=>(Address, Address) = default;
    friend constexpr Address operator+(Address base, std::uint64_t bytes) { return {base.value + bytes}; }
    friend constexpr std::uint64_t operator-(Address end, Address start) { return end.value - start.value; }
};

/// A virtual address in a running process or in the kernel.
using RuntimeAddress = Address<struct RuntimeAddressKind>;
/// An offset in an image's file. Sessions store these.
using FileOffset = Address<struct FileOffsetKind>;
/// The link-time address, which symbols and debug data use.
using ElfAddress = Address<struct ElfAddressKind>;

}  // namespace op
