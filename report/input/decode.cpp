#include "report/input/decode.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

namespace assay::report {
namespace {

constexpr std::size_t decoded_block_bytes = 65536;

void check_icu(UErrorCode error) {
    if (U_FAILURE(error) != 0) throw std::runtime_error(std::string("ICU failed: ") + u_errorName(error));
}

icu::LocalUConverterPointer open_converter(const char* encoding) {
    UErrorCode error = U_ZERO_ERROR;
    icu::LocalUConverterPointer converter(ucnv_open(encoding, &error));
    check_icu(error);
    return converter;
}

// ICU's best match among the Unicode encodings. It guesses the others from the letter statistics of prose,
// which a table or a log does not have, and would take English with one accent for Latin-1.
icu::LocalUConverterPointer converter_for(std::string_view sample) {
    constexpr int confidence_of_any_bytes = 10;  // As UTF-16.
    UErrorCode error = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&error));
    ucsdet_setText(detector.getAlias(), sample.data(), static_cast<std::int32_t>(sample.size()), &error);
    std::int32_t count = 0;
    const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &error);
    for (const UCharsetMatch* match : std::span(matches, count)) {
        const char* name = ucsdet_getName(match, &error);
        if (std::string_view(name).starts_with("UTF") &&
            ucsdet_getConfidence(match, &error) > confidence_of_any_bytes)
            return open_converter(name);
    }
    return open_converter("windows-1252");
}

}  // namespace

struct TextDecoder::State {
    icu::LocalUConverterPointer source = open_converter("UTF-8");
    icu::LocalUConverterPointer utf8 = open_converter("UTF-8");
    bool is_decided = false;  // ASCII alone leaves the encoding open.
    bool after_return = false;
    bool has_text = false;
    std::array<UChar, 1024> pivot{};
    UChar* pivot_start = pivot.data();
    UChar* pivot_end = pivot.data();

    // The sample starts where the text stops being ASCII, at a multiple of the widest code unit.
    void detect(std::string_view bytes) {
        const auto* first =
            std::ranges::find_if(bytes, [](unsigned char byte) { return byte == 0 || byte >= 0x80; });
        is_decided = first != bytes.end();
        if (is_decided)
            source = converter_for(bytes.substr((first - bytes.begin()) / 4 * 4, decoded_block_bytes));
    }

    // Drops byte-order marks at the start, and makes CRLF and CR a line feed.
    void append(std::string_view block, std::string& text) {
        while (!has_text && block.starts_with("\xEF\xBB\xBF")) block.remove_prefix(3);
        has_text = has_text || !block.empty();
        while (!block.empty()) {
            const std::string_view run = block.substr(0, block.find('\r'));
            if (!run.empty()) text += run.substr(std::exchange(after_return, false) && run[0] == '\n' ? 1 : 0);
            if (run.size() == block.size()) return;
            if (!std::exchange(after_return, true)) text += '\n';
            block.remove_prefix(run.size() + 1);
        }
    }
};

TextDecoder::TextDecoder() : state_(std::make_unique<State>()) {}
TextDecoder::~TextDecoder() = default;

void TextDecoder::add(std::string_view bytes, bool is_last, std::string& text) {
    State& state = *state_;
    if (!state.is_decided) state.detect(bytes);
    const char* from = bytes.data();
    std::string block(decoded_block_bytes, '\0');
    for (UErrorCode error = U_BUFFER_OVERFLOW_ERROR; error == U_BUFFER_OVERFLOW_ERROR;) {
        error = U_ZERO_ERROR;
        char* to = block.data();
        ucnv_convertEx(state.utf8.getAlias(), state.source.getAlias(), &to, to + block.size(), &from,
                       bytes.data() + bytes.size(), state.pivot.data(), &state.pivot_start, &state.pivot_end,
                       state.pivot.data() + state.pivot.size(), 0, static_cast<UBool>(is_last), &error);
        if (error != U_BUFFER_OVERFLOW_ERROR) check_icu(error);
        state.append({block.data(), to}, text);
    }
}

std::string plain_text(std::string_view bytes) { return plain_text(bytes, "the text", group_report_limit); }

std::string plain_text(std::string_view bytes, const fs::path& file, SizeLimit limit) {
    constexpr std::size_t step = std::size_t{4} << 20U;
    // A byte of Windows-1252 can take three in UTF-8. Memory that is reserved and not written costs nothing.
    constexpr std::size_t growth = 3;
    TextDecoder decoder;
    std::string text;
    text.reserve(std::min(growth * bytes.size(), limit.bytes() + growth * step) + 1);
    for (std::size_t at = 0; at < bytes.size(); at += step) {
        decoder.add(bytes.substr(at, step), at + step >= bytes.size(), text);
        limit.check(file, text.size());
    }
    return text;
}

}  // namespace assay::report
