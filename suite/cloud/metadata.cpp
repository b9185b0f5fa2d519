#include "suite/cloud/metadata.h"

#include "report/base/files.h"
#include "report/base/json.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"
#include "suite/cloud/session.h"

namespace assay::suite {
namespace {

// The providers' own limits on user data, before any encoding.
constexpr std::size_t aws_limit = 16384, gcp_limit = 262144, azure_limit = 65536, openstack_limit = 65536;

MaybeText unless_empty(const MaybeText& text) {
    const std::string value = trim(text.value_or(""));
    return value.empty() ? MaybeText() : shorten(value, 200);
}

MaybeText text_at(const Json& json, const char* pointer) {
    const Json::json_pointer place(pointer);
    if (!json.contains(place) || !json[place].is_string()) return std::nullopt;
    return unless_empty(json[place].get<std::string>());
}

Json document_of(const std::string& text, const char* name) {
    Json json = Json::parse(text, nullptr, false);
    if (!json.is_object())
        throw InputError("metadata: {} is not a JSON object. Check where it came from.", name);
    return json;
}

// "projects/1/zones/us-east1-b"
MaybeText last_part(const MaybeText& path) {
    return path ? unless_empty(path->substr(path->rfind('/') + 1)) : path;
}

void read_aws(Session& session, Metadata& metadata) {
    const auto item = [&](const char* name) {
        return unless_empty(session.get(std::string("/latest/meta-data/") + name));
    };
    Instance& instance =
        metadata.instance.emplace(Instance{"aws", session.require("/latest/meta-data/instance-id")});
    instance.type = item("instance-type");
    instance.zone = item("placement/availability-zone");
    if (const MaybeText life = item("instance-life-cycle")) instance.spot = life == "spot";
    metadata.user_data = session.get("/latest/user-data", aws_limit).value_or("");
}

void read_gcp(Session& session, Metadata& metadata) {
    const std::string top = "/computeMetadata/v1/instance/";
    Instance& instance = metadata.instance.emplace(Instance{"gcp", session.require(top + "id")});
    instance.type = last_part(session.get(top + "machine-type"));
    instance.zone = last_part(session.get(top + "zone"));
    if (const MaybeText flag = unless_empty(session.get(top + "scheduling/preemptible")))
        instance.spot = lower(*flag) == "true";
    metadata.user_data = session.get(top + "attributes/user-data", gcp_limit).value_or("");
}

void read_azure(Session& session, Metadata& metadata) {
    const Json compute =
        document_of(session.require("/metadata/instance/compute?api-version=2021-02-01"), "compute");
    Instance& instance = metadata.instance.emplace(Instance{
        "azure", text_at(compute, "/vmId"), text_at(compute, "/vmSize"), text_at(compute, "/location")});
    if (const MaybeText zone = text_at(compute, "/zone"); zone && instance.zone) *instance.zone += "-" + *zone;
    // It is empty for a regular VM, and Low for the forerunner of Spot.
    const std::string priority = lower(text_at(compute, "/priority").value_or(""));
    if (compute.contains("priority")) instance.spot = priority == "spot" || priority == "low";

    if (!text_at(compute, "/userData")) return;
    const auto decoded = from_base64(join(split(compute["userData"].get<std::string>(), " \r\n"), ""));
    if (!decoded) throw InputError("metadata: userData is not base64. Encode it, or let 'az vm create' do so.");
    if (decoded->size() > azure_limit)
        throw InputError("metadata: userData is larger than the provider allows. Shorten it.");
    metadata.user_data = *decoded;
}

Instance openstack_instance(const char* source, const std::string& document, const MaybeText& type) {
    const Json json = document_of(document, "meta_data.json");
    return {source, text_at(json, "/uuid"), unless_empty(type), text_at(json, "/availability_zone")};
}

void read_openstack(Session& session, Metadata& metadata) {
    const std::string document = session.require("/openstack/latest/meta_data.json");
    // Only OpenStack's EC2-compatible API gives the flavour.
    metadata.instance =
        openstack_instance("openstack", document, session.get("/latest/meta-data/instance-type"));
    metadata.user_data = session.get("/openstack/latest/user_data", openstack_limit).value_or("");
}

MaybeText seed_file(const fs::path& file) {
    std::error_code error;
    if (!fs::is_regular_file(fs::symlink_status(file, error))) return std::nullopt;
    if (fs::file_size(file) > gcp_limit)
        throw InputError("metadata: {} is larger than 256 KiB. Shorten it.", file.filename().string());
    return read_file(file);
}

// NoCloud's meta-data is YAML, which in practice is JSON or flat "name: value" lines.
Instance nocloud_instance(const std::string& text) {
    Json json = Json::parse(text, nullptr, false);
    if (!json.is_object()) {
        json = Json::object();
        for (const std::string& line : split(text, "\n")) {
            const auto colon = line.find(": ");
            if (colon != std::string::npos)
                json[line.substr(0, colon)] = join(split(line.substr(colon + 2), "\"'"), "");
        }
    }
    const MaybeText zone = text_at(json, "/availability-zone");
    return {"nocloud", text_at(json, "/instance-id"), text_at(json, "/instance-type"),
            zone ? zone : text_at(json, "/availability_zone")};
}

std::string element_of(const std::string& xml, const std::string& name) {
    const auto start = xml.find("<" + name + ">");
    const auto end = xml.find("</" + name + ">", start);
    if (end == std::string::npos)
        throw InputError("wireserver: its goal state has no {}. Check its address.", name);
    return xml.substr(start + name.size() + 2, end - start - name.size() - 2);
}

}  // namespace

Metadata read_metadata(const MetadataService& service, const Timeouts& timeouts) {
    const std::map<std::string, void (*)(Session&, Metadata&)> readers{
        {"aws", read_aws}, {"gcp", read_gcp}, {"azure", read_azure}, {"openstack", read_openstack}};
    Metadata metadata;
    Session session(service, timeouts);
    try {
        readers.at(service.provider)(session, metadata);
    } catch (const InputError& error) {
        metadata.problems.emplace_back(error.what());
    }
    if (metadata.instance) metadata.instance->id = unless_empty(metadata.instance->id);
    return metadata;
}

void report_ready(const std::string& wireserver, const Timeouts& timeouts) {
    Session session({"azure-wireserver", wireserver}, timeouts);
    std::vector<std::string> headers{"x-ms-version: 2012-11-30", "x-ms-agent-name: assay"};
    const std::string goal = session.require("/machine?comp=goalstate", {.headers = headers});
    const std::string health = fmt::format(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<Health><GoalStateIncarnation>{}</GoalStateIncarnation>"
        "<Container><ContainerId>{}</ContainerId><RoleInstanceList><Role><InstanceId>{}</InstanceId>"
        "<Health><State>Ready</State></Health></Role></RoleInstanceList></Container></Health>\n",
        element_of(goal, "Incarnation"), element_of(goal, "ContainerId"), element_of(goal, "InstanceId"));
    headers.emplace_back("Content-Type: text/xml;charset=utf-8");
    session.require("/machine?comp=health", {.method = "POST", .headers = headers, .body = health});
}

Metadata read_seed(const fs::path& folder) {
    Metadata metadata;
    try {
        if (const MaybeText document = seed_file(folder / "openstack/latest/meta_data.json")) {
            const Json ec2 =
                Json::parse(seed_file(folder / "ec2/latest/meta-data.json").value_or(""), nullptr, false);
            metadata.instance = openstack_instance("config-drive", *document, text_at(ec2, "/instance-type"));
            metadata.user_data = seed_file(folder / "openstack/latest/user_data").value_or("");
        } else {
            metadata.instance = nocloud_instance(plain_text(seed_file(folder / "meta-data").value_or("")));
            metadata.user_data = seed_file(folder / "user-data").value_or("");
        }
    } catch (const InputError& error) {
        metadata.problems.emplace_back(error.what());
    }
    return metadata;
}

}  // namespace assay::suite
