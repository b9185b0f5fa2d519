#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "report/base/files.h"

namespace assay::report {

// Turns a stream of bytes into UTF-8 with line feeds. ICU tells UTF-8, UTF-16 and UTF-32 apart. Anything else
// is read as Windows-1252, which is what spreadsheets and editors on Windows save.
class TextDecoder {
public:
    TextDecoder();
    TextDecoder(const TextDecoder&) = delete;
    TextDecoder& operator=(const TextDecoder&) = delete;
    ~TextDecoder();

    // Appends the text of the next block to `text`. A block may end in the middle of a character.
    void add(std::string_view bytes, bool is_last, std::string& text);

private:
    struct State;
    std::unique_ptr<State> state_;
};

// The same, for a whole file's bytes.
std::string plain_text(std::string_view bytes);
// Throws InputError as soon as the text is longer than the limit.
std::string plain_text(std::string_view bytes, const fs::path& file, SizeLimit limit);

}  // namespace assay::report
