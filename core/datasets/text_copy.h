// Keeps the text of a file as it was when it was read, so that it can be read again after the file has changed.
#pragma once

#include "core/base/text_stream.h"

#include <exception>
#include <optional>
#include <vector>

namespace sonoloom {

// The file is read only as far as someone asks. The text is held compressed, since lists repeat themselves a lot.
class TextCopy {
public:
    // Throws FileError.
    explicit TextCopy(const std::filesystem::path& file) : m_stream(requireRegularFile(file)) {}

    // Appends the piece with that number, from 0. False if there is none. Throws FileError where the file was damaged.
    bool appendPiece(std::size_t index, std::string& text);

    // Damage is not reported here, but to whoever reads that far.
    void readAll();

private:
    struct Piece {
        std::vector<unsigned char> compressed;
        std::size_t bytes = 0;
    };

    void readPiece();

    std::optional<TextStream> m_stream; // Until its end.
    std::vector<Piece> m_pieces;
    std::exception_ptr m_failure;
};

} // namespace sonoloom
