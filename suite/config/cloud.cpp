#include "suite/config/cloud.h"

#include "report/base/json.h"
#include "report/base/process.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"

namespace assay::suite {
namespace {

bool is_for_cloud_init(const std::string& text) {
    const std::string start = lower(trim(text).substr(0, 20));
    return std::ranges::any_of(std::array{"#!", "#cloud-", "#include", "## template", "content-type:", "mime-"},
                               [&](const char* mark) { return start.starts_with(mark); });
}

// Other lines are left blank, so that an error names the right line.
std::string marked_lines(const std::string& text) {
    std::string kept;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        const std::string line = trim(text.substr(start, end - start));
        kept += (lower(line).starts_with("#assay ") ? line.substr(7) : "") + "\n";
    }
    return kept;
}

// The console's web forms take plain text and the APIs base64, so user data is often encoded twice by mistake.
std::string without_extra_base64(const std::string& bytes) {
    const auto decoded = from_base64(join(split(bytes, "\r\n"), ""));
    return decoded && contains(*decoded, "=") ? *decoded : bytes;
}

}  // namespace

Metadata ask_metadata_service(const std::string& setting, const MaybeText& provider) {
    MetadataService service = parse_metadata_service(setting);
    if (service.provider.empty()) service.provider = provider.value_or("");
    if (service.provider.empty())
        throw InputError(
            "metadata: the cloud provider cannot be detected from DMI. Name it: aws=URL, gcp=URL, azure=URL or "
            "openstack=URL.");
    const fs::path program = libexec_folder() / "assay-metadata";
    if (!fs::exists(program))
        throw InputError("metadata: {} is missing. Install an Assay that was built with libcurl.",
                         program.string());
    const Finished finished = run_command({{program, service.provider, service.url}}, 600);
    if (!finished.ok()) throw InputError("metadata: {} failed: {}", program.string(), trim(finished.output));
    auto metadata = from_json<Metadata>(finished.output, program);
    if (!metadata.problems.empty()) throw InputError("{}", metadata.problems.front());
    metadata.user_data = from_base64(metadata.user_data).value_or("");
    return metadata;
}

UserData parse_user_data(const std::string& bytes) {
    if (bytes.starts_with("\x1f\x8b"))
        throw InputError("user-data: the data is compressed. Give it as plain text.");
    const std::string text = plain_text(without_extra_base64(bytes));
    UserData data;
    std::vector<Entry> settings;
    for (Entry& entry : parse_document(is_for_cloud_init(text) ? marked_lines(text) : text, "user-data")) {
        const std::string name = join({entry.path.begin() + 1, entry.path.end()}, ".");
        if (lower(entry.path.front()) == "files") {
            if (!stays_inside(name) || name.starts_with('.') || contains(name, "/"))
                throw InputError("{}: a file needs a plain name, as in \"plan.toml\" = '''...'''.",
                                 entry.place);
            if (find_setting(canonical_name(name)) != nullptr)
                throw InputError("{}: {} is a setting. Put it above [files].", entry.place, name);
            data.files[name] = entry.value;
            continue;
        }
        if (lower(entry.path.back()) == "key" && contains(entry.value, "-----BEGIN")) {
            data.files["user-data.key"] = entry.value;
            entry.value = "user-data.key";
        }
        settings.push_back(entry);
    }
    data.assignments = assignments_in(settings);
    return data;
}

void add_user_data(std::vector<Assignment>& assignments, const MaybeText& provider) {
    const auto named = std::ranges::find(assignments, "metadata", &Assignment::name);
    if (named == assignments.end()) return;
    UserData data = parse_user_data(ask_metadata_service(named->value, provider).user_data);
    if (!data.files.empty())
        throw InputError(
            "user-data: only the boot image accepts files and keys in user data. Name a file on this machine.");
    override_with(data.assignments, assignments);
    assignments = data.assignments;
}

}  // namespace assay::suite
