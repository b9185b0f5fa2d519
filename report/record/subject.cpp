#include "report/record/subject.h"

namespace assay::report {

SubjectKind Subject::kind() const {
    if (text_ == whole_node) return SubjectKind::node;
    if (text_.find('>') != std::string_view::npos) return SubjectKind::pair;
    const std::size_t colon = text_.find(':');
    const auto named =
        colon == std::string_view::npos ? std::nullopt : enum_named<SubjectKind>(text_.substr(0, colon));
    return named && *named >= SubjectKind::core ? *named : SubjectKind::device;
}

std::string Subject::to() const {
    const std::size_t arrow = text_.find('>');
    return arrow == std::string_view::npos ? std::string() : Subject(text_.substr(arrow + 1)).without_port();
}

}  // namespace assay::report
