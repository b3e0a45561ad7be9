#include "core/datasets/text_copy.h"

#include "core/base/error.h"

#include <zlib.h>

#include <new>

namespace sonoloom {

void TextCopy::readPiece() {
    constexpr std::size_t pieceBytes = 65536;
    std::string text;
    try {
        while (m_stream && text.size() < pieceBytes)
            if (!m_stream->appendTo(text))
                m_stream.reset();
    } catch (const FileError&) {
        m_failure = std::current_exception();
        m_stream.reset();
    }
    uLongf bytes = compressBound(text.size());
    std::vector<unsigned char> buffer(bytes);
    if (compress2(buffer.data(), &bytes, reinterpret_cast<const Bytef*>(text.data()), text.size(), Z_BEST_SPEED) !=
        Z_OK)
        throw std::bad_alloc();
    m_pieces.push_back({{buffer.data(), buffer.data() + bytes}, text.size()});
}

void TextCopy::readAll() {
    while (m_stream)
        readPiece();
}

bool TextCopy::appendPiece(std::size_t index, std::string& text) {
    if (index == m_pieces.size() && m_stream)
        readPiece();
    if (index >= m_pieces.size() && m_failure)
        std::rethrow_exception(m_failure);
    if (index >= m_pieces.size())
        return false;
    const Piece& piece = m_pieces[index];
    text.resize(text.size() + piece.bytes);
    uLongf bytes = piece.bytes;
    if (bytes > 0 && uncompress(reinterpret_cast<Bytef*>(text.data() + text.size() - bytes), &bytes,
                                piece.compressed.data(), piece.compressed.size()) != Z_OK)
        throw std::bad_alloc();
    return true;
}

} // namespace sonoloom
