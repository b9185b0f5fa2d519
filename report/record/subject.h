#pragma once

#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "report/base/fields.h"

namespace assay::report {

inline constexpr const char* whole_node = "node";

// `device` is a part under a name of its own: a GPU's UUID, a disk's serial, a PCI address, an RDMA port or a
// host. The kinds from `core` on are written KIND:ID, as in "core:3".
enum class SubjectKind { node, device, pair, core, cpu, package, numa, gpu, disk, folder, rail, clique, group };
constexpr auto names(SubjectKind) {
    return std::array{"node", "device", "pair",   "core", "cpu",    "package", "numa",
                      "gpu",  "disk",   "folder", "rail", "clique", "group"};
}

// What a result or a finding is about. Reports store a subject as text, and this is the one place that knows
// its forms: "node", "KIND:ID", a device's own name, "FROM>TO", and any of those followed by "/PORT". It views
// the text, which must outlive it.
class Subject {
public:
    explicit Subject(std::string_view text) : text_(text) {}

    template <class Id>
    static std::string of(SubjectKind kind, const Id& id) {
        return fmt::format("{}:{}", name_of(kind), id);
    }
    // Traffic in that direction, between two hosts or two GPUs.
    static std::string pair(std::string_view from, std::string_view to) {
        return fmt::format("{}>{}", from, to);
    }
    static std::string on_port(std::string_view subject, std::string_view port) {
        return fmt::format("{}/{}", subject, port);
    }

    SubjectKind kind() const;
    bool is(SubjectKind wanted) const { return kind() == wanted; }

    // The sender of a pair. Any other subject is returned whole.
    std::string from() const { return std::string(text_.substr(0, text_.find('>'))); }
    // The receiver of a pair. Empty for any other subject.
    std::string to() const;
    std::string without_port() const { return std::string(text_.substr(0, text_.find('/'))); }
    // What follows the last slash. A subject without one is returned whole, as a local port is.
    std::string port() const { return std::string(text_.substr(text_.rfind('/') + 1)); }

private:
    std::string_view text_;
};

}  // namespace assay::report
