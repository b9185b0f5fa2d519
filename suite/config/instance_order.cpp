#include "suite/config/instance_order.h"

#include <cmath>

#include "report/base/error.h"
#include "report/base/json.h"
#include "report/base/units.h"
#include "report/input/decode.h"
#include "report/input/document.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_instance_kinds = 32;

struct SoldParts {
    std::string table;
    double count = 0;
    std::string keys;
};

struct SoldInstance {
    std::string provider, name, architecture, network;
    bool is_metal = false;
    double threads = 0, cores = 0, mebibytes = 0;
    std::vector<SoldParts> parts;
};

// Each gives an empty value for a member that is absent. The providers write some numbers as text.
const Json& described_member(const Json& json, const char* pointer) {
    static const Json absent;
    const Json::json_pointer path(pointer);
    return json.is_object() && json.contains(path) ? json.at(path) : absent;
}

std::string described_text(const Json& json, const char* pointer) {
    const Json& member = described_member(json, pointer);
    return member.is_string() ? member.get<std::string>() : "";
}

double described_number(const Json& json, const char* pointer) {
    const Json& member = described_member(json, pointer);
    if (member.is_null()) return 0;
    const auto number =
        member.is_number() ? member.get<double>() : parse_number<double>(described_text(json, pointer));
    if (!(number >= 0 && number < 1e9)) throw InputError("{} is not a valid number", pointer + 1);
    return number.value_or(0);
}

std::string text_key(const char* key, const std::string& value) {
    return value.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(value));
}

std::string size_key(const char* key, double number, const char* unit) {
    return number > 0 ? text_key(key, fmt::format("{} {}", number, unit)) : "";
}

SoldParts local_disks(std::size_t number, double count, double size, const char* unit) {
    return {number == 0 ? "disks.local" : fmt::format("disks.local-{}", number + 1), count,
            text_key("attachment", "local") + size_key("size", size, unit)};
}

SoldInstance aws_instance(const Json& type) {
    SoldInstance sold{.provider = "aws",
                      .name = described_text(type, "/InstanceType"),
                      .network = described_text(type, "/NetworkInfo/NetworkPerformance"),
                      .is_metal = described_member(type, "/BareMetal") == true,
                      .threads = described_number(type, "/VCpuInfo/DefaultVCpus"),
                      .cores = described_number(type, "/VCpuInfo/DefaultCores"),
                      .mebibytes = described_number(type, "/MemoryInfo/SizeInMiB")};
    for (const Json& architecture : described_member(type, "/ProcessorInfo/SupportedArchitectures")) {
        if (architecture == "x86_64" || architecture == "arm64")
            sold.architecture = architecture.get<std::string>();
    }
    for (int number = 0; const Json& gpu : described_member(type, "/GpuInfo/Gpus")) {
        // A fraction of a GPU has a count of 0.
        sold.parts.push_back(
            {number++ == 0 ? "gpus" : fmt::format("gpus.kind-{}", number),
             std::max(described_number(gpu, "/Count"), 1.0),
             text_key("model", described_number(gpu, "/Count") > 0 ? described_text(gpu, "/Name") : "") +
                 size_key("memory", described_number(gpu, "/MemoryInfo/SizeInMiB"), "MiB")});
    }
    sold.parts.push_back(
        {"rdma-ports.efa", described_number(type, "/NetworkInfo/EfaInfo/MaximumEfaInterfaces"),
         text_key("link-layer", "EFA") +
             "# An instance has only the EFA interfaces that were attached when it was launched.\n"});
    for (std::size_t number = 0; const Json& disk : described_member(type, "/InstanceStorageInfo/Disks"))
        sold.parts.push_back(
            local_disks(number++, described_number(disk, "/Count"), described_number(disk, "/SizeInGB"), "GB"));
    return sold;
}

SoldInstance azure_instance(const Json& sku) {
    Json has = Json::object();
    for (const Json& capability : described_member(sku, "/capabilities"))
        has[described_text(capability, "/name")] = described_member(capability, "/value");
    // A constrained size has fewer vCPUs than the size that it is made from.
    const double available = described_number(has, "/vCPUsAvailable");
    SoldInstance sold{.provider = "azure",
                      .name = described_text(sku, "/name"),
                      .architecture = lower(described_text(has, "/CpuArchitectureType")),
                      .threads = available > 0 ? available : described_number(has, "/vCPUs"),
                      .mebibytes = 1024 * described_number(has, "/MemoryGB")};
    sold.parts.push_back({"gpus", described_number(has, "/GPUs"), ""});
    if (lower(described_text(has, "/RdmaEnabled")) == "true")
        sold.parts.push_back(
            {"rdma-ports.fabric", 1,
             text_key("link-layer", "InfiniBand") + "# Azure does not say how many. Correct the count.\n"});
    const double nvme = described_number(has, "/NvmeDiskSizeInMiB");
    const double each = described_number(has, "/NvmeSizePerDiskInMiB");
    if (nvme > 0) sold.parts.push_back(local_disks(0, each > 0 ? std::floor(nvme / each) : 1, each, "MiB"));
    // A guest cannot tell the temporary disk from a network disk.
    if (const double size = described_number(has, "/MaxResourceVolumeMB"); size > 0)
        sold.parts.push_back({"disks.temporary", 1, size_key("size", size, "MiB")});
    return sold;
}

// "nvidia-tesla-a100", "nvidia-h100-mega-80gb"
std::string gcp_gpu_model(const std::string& type) {
    for (const std::string& word : split(type, "-")) {
        if (word.find_first_of("0123456789") != std::string::npos) return word;
    }
    return "";
}

SoldInstance gcp_instance(const Json& type) {
    SoldInstance sold{.provider = "gcp",
                      .name = described_text(type, "/name"),
                      .architecture = lower(described_text(type, "/architecture")),
                      .threads = described_number(type, "/guestCpus"),
                      .mebibytes = described_number(type, "/memoryMb")};
    sold.is_metal = sold.name.ends_with("-metal");
    if (sold.architecture == "architecture_unspecified") sold.architecture.clear();
    for (const Json& accelerator : described_member(type, "/accelerators")) {
        const std::string kind = described_text(accelerator, "/guestAcceleratorType");
        if (!kind.starts_with("nvidia-")) continue;
        sold.parts.push_back({"gpus", described_number(accelerator, "/guestAcceleratorCount"),
                              text_key("model", gcp_gpu_model(kind))});
    }
    sold.parts.push_back(local_disks(0, described_number(type, "/bundledLocalSsds/partitionCount"), 0, ""));
    return sold;
}

// The REST answers wrap their lists, and the command-line tools mostly do not.
std::map<std::string, SoldInstance> instances_in(const Json& json) {
    const Json* list = &json;
    for (const char* wrapper : {"/InstanceTypes", "/value", "/items"}) {
        if (described_member(json, wrapper).is_array()) list = &described_member(json, wrapper);
    }
    std::map<std::string, SoldInstance> instances;
    const auto add = [&](const Json& item) {
        SoldInstance sold;
        if (item.contains("VCpuInfo")) sold = aws_instance(item);
        if (item.contains("guestCpus")) sold = gcp_instance(item);
        if (described_text(item, "/resourceType") == "virtualMachines") sold = azure_instance(item);
        if (!sold.name.empty()) instances.emplace(lower(sold.name), sold);
    };
    list->is_array() ? void(std::for_each(list->begin(), list->end(), add)) : add(*list);
    return instances;
}

// `kind` is empty, or the prefix of a kind's tables.
std::string tables_of_instance(const SoldInstance& sold, const std::string& kind) {
    if (sold.threads < 1 || sold.mebibytes <= 0)
        throw InputError("the description of {} lacks its vCPUs or its memory", printable(sold.name));
    std::string text = fmt::format("\n[{}node]\n", kind) +
                       text_key("platform", sold.is_metal ? "bare-metal" : "vm") +
                       text_key("provider", sold.provider);
    // Among several kinds, only the type says which one a machine was sold as.
    if (sold.provider != "aws" && kind.empty())
        text += "# The image reads the type from the cloud's metadata. Elsewhere, that needs --metadata.\n# ";
    text += text_key("instance-type", sold.name);
    text += fmt::format("\n[{}cpu]\n{}threads = {:.0f}\n", kind, text_key("architecture", sold.architecture),
                        sold.threads);
    if (sold.cores > 0) text += fmt::format("cores = {:.0f}\n", sold.cores);
    text += fmt::format("\n[{}memory]\n{}", kind, size_key("size", sold.mebibytes, "MiB"));
    for (const SoldParts& parts : sold.parts) {
        if (parts.count >= 1)
            text += fmt::format("\n[{}{}]\ncount = {:.0f}\n{}", kind, parts.table, parts.count, parts.keys);
    }
    if (!sold.network.empty())
        text += fmt::format(
            "\n# Its network is sold as {}. Checking that takes a group, and a floor between hosts.\n",
            toml_string(sold.network));
    return text;
}

std::string order_of_instances(const std::map<std::string, SoldInstance>& all, const std::string& name) {
    if (all.empty()) throw InputError("it describes no instance type");
    if (all.size() == 1 && name.empty()) return order_of_instances(all, all.begin()->first);
    if (!name.empty()) {
        const SoldInstance& sold = all.at(lower(name));
        return text_key("name", sold.name) + tables_of_instance(sold, "");
    }
    std::string text =
        "# Each machine is checked as the type that it reports. For one type alone, use --name.\n" +
        text_key("name", counted(all.size(), "instance type"));
    for (const auto& [key, sold] : all)
        text += tables_of_instance(sold, "kinds." + toml_string(sold.name) + ".");
    return text;
}

}  // namespace

std::string order_text_for_instance_type(const std::string& file, const std::string& name) {
    const auto explained = [&](const auto& step) {
        try {
            return step();
        } catch (const InputError& error) {
            const std::string what = error.what();
            throw InputError(
                "{}{}{} Give the whole JSON of 'aws ec2 describe-instance-types', 'az vm list-skus' or 'gcloud "
                "compute machine-types describe --format=json'.",
                what.starts_with(file) ? "" : file + ": ", what, what.ends_with('.') ? "" : ".");
        }
    };
    const std::string text = plain_text(read_file(file, output_limit), file, output_limit);
    const auto all = explained([&] { return instances_in(parse_json(text, file)); });
    if (!name.empty() && !all.empty() && !all.contains(lower(name))) {
        std::vector<std::string> known;
        known.reserve(all.size());
        for (const auto& [key, sold] : all) known.push_back(key);
        const auto near = nearest(lower(name), known);
        throw InputError("{}: does not describe '{}'. {}", file, name,
                         near ? fmt::format("Did you mean '{}'?", all.at(*near).name)
                              : "Give --name a type that it lists, such as " + all.begin()->second.name + ".");
    }
    if (name.empty() && all.size() > most_instance_kinds)
        throw InputError("{}: describes {} instance types. Choose one with --name.", file, all.size());
    return fmt::format(
               "# From the provider's description in {}. It has no floors: add those that you were promised.\n",
               toml_string(fs::path(file).filename())) +
           explained([&] { return order_of_instances(all, name); });
}

}  // namespace assay::suite
