#include "report/console/frames.h"

#include <map>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

constexpr std::size_t frame_bytes = 135, longest_frame = 230, check_digits = 6;

std::string short_digest(std::string_view bytes) { return hex(sha256(bytes)).substr(0, check_digits); }

struct Frame {
    std::string id;
    std::size_t number = 0, count = 0;
    std::string bytes;
};

// `text` starts after a mark, and may run on past the frame.
std::optional<Frame> frame_at(std::string_view text) {
    const std::vector<std::string> words = split(text.substr(0, longest_frame), " ");
    if (words.size() < 4 || !words[3].starts_with(short_digest(join({words.begin(), words.begin() + 3}, " "))))
        return std::nullopt;
    const std::vector<std::string> place = split(words[1], "/");
    const auto bytes = from_base64(words[2]);
    if (place.size() != 2 || !bytes) return std::nullopt;
    const Frame frame{words[0], parse_number<std::size_t>(place[0]).value_or(0),
                      parse_number<std::size_t>(place[1]).value_or(0), *bytes};
    return frame.number >= 1 && frame.number <= frame.count ? std::optional(frame) : std::nullopt;
}

// Providers' tools print the log as a JSON string.
std::string without_escapes(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char next = text[at] == '\\' && at + 1 < text.size() ? text[at + 1] : '\0';
        const bool escaped = next == 'n' || next == 'r' || next == '/';
        plain += !escaped ? text[at] : next == 'n' ? '\n' : next == 'r' ? '\r' : '/';
        at += escaped ? 1 : 0;
    }
    return plain;
}

// The kernel writes "[  12.345678] message" at any point, even in the middle of a frame. No frame contains a
// bracket.
std::string without_interruptions(std::string_view text) {
    std::string kept;
    for (std::size_t at = 0; at < text.size() && kept.size() < longest_frame; ++at) {
        if (text[at] == '[') {
            at = std::min(text.find('\n', at), text.size());
        } else if (text[at] != '\r' && text[at] != '\n') {
            kept += text[at];
        }
    }
    return kept;
}

}  // namespace

std::string as_frames(const std::string& bytes) {
    const std::size_t count = (bytes.size() + frame_bytes - 1) / frame_bytes;
    const std::string id = short_digest(bytes);
    std::string text;
    for (std::size_t i = 0; i < count; ++i) {
        const std::string body =
            fmt::format("{} {}/{} {}", id, i + 1, count, base64(bytes.substr(i * frame_bytes, frame_bytes)));
        text += fmt::format("{}{} {}\n", frame_mark, body, short_digest(body));
    }
    return text;
}

std::string from_frames(const std::string& log, const std::string& source) {
    const std::string text = without_escapes(log);
    std::map<std::string, std::map<std::size_t, std::string>> sets;
    Frame last;
    // The mark itself may be interrupted, so every @ is tried.
    for (auto at = text.find('@'); at != std::string::npos; at = text.find('@', at + 1)) {
        const std::string line = without_interruptions(std::string_view(text).substr(at, 16384));
        if (!line.starts_with(frame_mark)) continue;
        if (const auto frame = frame_at(std::string_view(line).substr(frame_mark.size()))) {
            sets[frame->id][frame->number] = frame->bytes;
            last = *frame;
        }
    }
    constexpr const char* remedy = "Fetch the whole console log again, before the instance is stopped.";
    if (sets.empty())
        throw InputError("{}: the report is cut off: none of its lines is complete. {}", source, remedy);
    const auto& found = sets.at(last.id);
    if (found.size() != last.count) {
        const char* flaw = found.rbegin()->first < last.count ? "cut off at its end"
                           : found.begin()->first > 1         ? "cut off at its start"
                                                              : "damaged";
        throw InputError("{}: the report is {}: {} of its {} lines are there. {}", source, flaw, found.size(),
                         last.count, remedy);
    }
    std::string bytes;
    for (const auto& [number, part] : found) bytes += part;
    if (short_digest(bytes) != last.id) throw InputError("{}: the report is damaged. {}", source, remedy);
    return bytes;
}

}  // namespace assay::report
