#include "suite/boot/nvidia.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "report/base/error.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/gpus.h"
#include "suite/boot/fabric.h"
#include "suite/inventory/inventory.h"

namespace assay::suite {
namespace {

constexpr const char* nvidia_manifest = "usr/lib/assay/nvidia.manifest";
constexpr const char* nvidia_folder = "/run/assay/nvidia";

void must_run(const std::vector<std::string>& arguments) {
    const Finished run = run_command({arguments}, 300);
    if (!run.ok()) throw InputError("The extension cannot be mounted: {}", shorten(trim(run.output), 200));
}

// A copy of the extension in memory. Nothing can change it between its check and its use, and reading it does
// not disturb a disk probe.
class ExtensionCopy {
public:
    explicit ExtensionCopy(std::size_t bytes) : bytes_(bytes) {
        fs::create_directories(nvidia_folder);
        must_run({"mount", "-t", "tmpfs", "-o", fmt::format("size={},mode=755", bytes + mib), "nvidia",
                  nvidia_folder});
        const Descriptor file = open_file(path(), O_RDWR | O_CREAT, 0400);
        if (posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)) == 0)
            data_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
        if (data_ == MAP_FAILED) throw InputError("There is too little memory for the extension.");
    }
    ExtensionCopy(const ExtensionCopy&) = delete;
    ExtensionCopy& operator=(const ExtensionCopy&) = delete;
    // Once it is mounted, the loop device keeps it.
    ~ExtensionCopy() {
        munmap(data_, bytes_);
        unlink(path().c_str());
    }

    static fs::path path() { return fs::path(nvidia_folder) / "assay-nvidia.raw"; }
    std::string digest() const { return hex(sha256({static_cast<const char*>(data_), filled_})); }

    void read_from(const std::string& device) {
        const Descriptor source = open_file(device, O_RDONLY);
        for (ssize_t count = 1; filled_ < bytes_ && count > 0; filled_ += std::max<ssize_t>(count, 0))
            count = read(source.get(), static_cast<char*>(data_) + filled_, bytes_ - filled_);
    }

    // Returns why it failed. The message never quotes the URL, which may hold a secret. Redirects are not
    // followed.
    std::optional<std::string> fetch(const std::string& url) {
        const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
        CURL* curl = handle.get();
        filled_ = 0;
        curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
        curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 10000L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 120L);
        const CURLcode result = curl_easy_perform(curl);
        long status = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        if (status != 0 && status != 200) return fmt::format("the server answered with status {}", status);
        if (result == CURLE_WRITE_ERROR)
            return "the file is longer than the one that this image was built with";
        return result == CURLE_OK ? std::nullopt : MaybeText(curl_easy_strerror(result));
    }

private:
    static std::size_t take(char* data, std::size_t /*one*/, std::size_t count, void* copy) {
        ExtensionCopy& self = *static_cast<ExtensionCopy*>(copy);
        if (count > self.bytes_ - self.filled_) return 0;
        std::copy_n(data, count, static_cast<char*>(self.data_) + self.filled_);
        self.filled_ += count;
        return count;
    }

    std::size_t bytes_;
    std::size_t filled_ = 0;
    void* data_ = MAP_FAILED;
};

void fetch_extension(ExtensionCopy& copy, const std::string& url, bool keep_network, const Console& console) {
    start_dhcp();
    MaybeText failure;
    // A whole rack may be asking at once.
    retry(listed_pauses({5, 20, 60}), [&] {
        failure = copy.fetch(url);
        if (failure) console.say("Fetching the NVIDIA extension failed: " + *failure + ".");
        return !failure;
    });
    if (!keep_network) stop_network();
    if (failure) throw InputError("The extension could not be fetched from nvidia-url: {}.", *failure);
}

void mount_extension(const NvidiaPlan& plan, const std::optional<Partition>& results, bool keep_network,
                     const Console& console) {
    const Root root;
    const char* rebuild = "Rebuild it with 'image/build --nvidia'.";
    const auto bytes = parse_number<std::size_t>(root.field(nvidia_manifest, "bytes").value_or(""));
    if (!bytes) throw InputError("This image was built without the extension. {}", rebuild);
    if (root.field(nvidia_manifest, "kernel") != root.text("proc/sys/kernel/osrelease"))
        throw InputError("The driver was built for another kernel than this image's. {}", rebuild);

    const std::vector<Partition> partitions = list_partitions(root);
    const auto own = std::ranges::find_if(partitions, [&](const Partition& partition) {
        return results && partition.disk == results->disk && partition.name == "assay-nvidia";
    });
    if (own == partitions.end() && plan.url.empty())
        throw InputError(
            "The extension is not on the boot disk. Serve assay-nvidia.raw, and give its address as "
            "nvidia-url.");
    ExtensionCopy copy(*bytes);
    if (own != partitions.end()) {
        copy.read_from(own->device);
    } else {
        fetch_extension(copy, plan.url, keep_network, console);
    }
    if (copy.digest() != root.field(nvidia_manifest, "sha256")) {
        throw InputError(
            "The extension was refused: it is not the one that this image was built with. Use an image and an "
            "extension from the same build.");
    }
    const std::string tree = fs::path(nvidia_folder) / "tree";
    fs::create_directory(tree);
    must_run({"mount", "-t", "squashfs", "-o", "loop,ro,nosuid,nodev", ExtensionCopy::path(), tree});
    must_run({"mount", "-t", "overlay", "-o", "ro,lowerdir=" + tree + "/usr:/usr", "nvidia", "/usr"});
    fs::create_directories("/opt");
    must_run({"mount", "--bind", tree + "/opt", "/opt"});
    console.say("The NVIDIA extension is verified and mounted.");
}

enum class Switches { none, on_pci, behind_connectx };

// Up to H200 the switches are PCI devices. From B200 on they are reached through a ConnectX bridge.
Switches nvswitches_of(const Root& root, const Inventory& inventory) {
    for (const PciDevice& device : inventory.pci) {
        if (device.vendor_id == "10de" && device.class_id == "0680") return Switches::on_pci;
        if (device.vendor_id == "15b3" &&
            contains(root.text("sys/bus/pci/devices/" + device.address + "/vpd").value_or(""), "SMDL=SW_MNG"))
            return Switches::behind_connectx;
    }
    return Switches::none;
}

// "12.8.93" is {12, 8}.
std::pair<int, int> manifest_version(const Root& root, const char* part) {
    std::vector<std::string> numbers = split(root.field(nvidia_manifest, part).value_or(""), ".");
    numbers.resize(2);
    return {parse_number<int>(numbers[0]).value_or(0), parse_number<int>(numbers[1]).value_or(0)};
}

}  // namespace

std::optional<std::string> why_gpus_are_unsupported(const Root& root, const Inventory& inventory) {
    if (std::ranges::none_of(inventory.gpus, &Gpu::is_nvidia)) return std::nullopt;
    if (inventory.cpu.is_arm()) {
        return fmt::format(
            "nvidia: {}. {}",
            std::ranges::any_of(inventory.gpus, &Gpu::is_on_grace)
                ? "Debian's kernel cannot drive the GPUs of a Grace machine, such as a GH200 or a GB200"
                : "The arm64 image has no driver for NVIDIA's GPUs",
            use_the_vendors_system);
    }
    const auto lacks = [&](const char* part) { return !root.field(nvidia_manifest, part); };
    const Switches switches = nvswitches_of(root, inventory);
    MaybeText why;
    if (std::ranges::any_of(inventory.gpus, &Gpu::is_blackwell_or_later) &&
        (manifest_version(root, "driver") < std::pair(570, 0) ||
         manifest_version(root, "cuda") < std::pair(12, 8))) {
        why = "Blackwell GPUs need driver 570 and CUDA 12.8 or later, which this image lacks";
    } else if (switches != Switches::none && lacks("fabric-manager")) {
        why = "This machine has NVSwitches, and the image has no Fabric Manager";
    } else if (switches == Switches::behind_connectx && lacks("nvlsm")) {
        why = "This machine's NVSwitches need nvlsm, which the image lacks";
    }
    return why ? "nvidia: " + *why + ". Rebuild it with 'image/build --nvidia --nvidia-packages SOURCE'." : why;
}

std::optional<std::string> start_nvidia(const NvidiaPlan& plan, const std::optional<Partition>& results,
                                        bool keep_network, const Console& console) try {
    // A missing extension is not an error unless a GPU probe is requested. The verdict reports that case.
    const Inventory inventory = read_machine().inventory;
    const bool useful = Root().exists(nvidia_manifest) && std::ranges::any_of(inventory.gpus, &Gpu::is_nvidia);
    if (plan.when == "never" || (plan.when == "auto" && !useful)) return std::nullopt;
    mount_extension(plan, results, keep_network, console);
    constexpr std::array kinds{"none", "pci", "bridge"};
    Command start{{libexec_folder() / "nvidia-start",
                   kinds.at(static_cast<std::size_t>(nvswitches_of(Root(), inventory)))}};
    start.arguments.insert(start.arguments.end(), plan.options.begin(), plan.options.end());
    const Finished run = run_command(start, 900);
    const std::vector<std::string> lines = split(run.output, "\n");
    for (const std::string& line : lines) console.say(line);
    if (run.ok()) return std::nullopt;
    return "nvidia: " + (run.exit && !lines.empty() ? lines.back() : "The driver did not start.");
} catch (const std::runtime_error& error) {
    return fmt::format("nvidia: {}", error.what());
}

}  // namespace assay::suite
