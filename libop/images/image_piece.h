// A part of a kept image or symbol table, as a stream carries it.
#pragma once

#include <cstdint>
#include <string>

namespace op {

/// The pieces of one image come in order, with no other image's between them.
struct ImagePiece {
    std::string hash;  ///< The hash of the whole file.
    bool is_symbols = false;
    std::uint64_t size = 0;  ///< The size of the whole file.
    std::uint64_t offset = 0;
    std::string bytes;
};

template <class F>
void fields(F& field, ImagePiece& value) {
    field(1, value.hash);
    field(2, value.is_symbols);
    field(3, value.size);
    field(4, value.offset);
    field(5, value.bytes);
}

}  // namespace op
