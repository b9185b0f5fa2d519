#include "tests/suite/good_node.h"

namespace assay::suite {

namespace {

// What NVML says of sound GPUs.
void watch_gpus(Report& report) {
    GpuHealth health{.ecc = true};
    for (int link = 0; link < 18; ++link) health.nvlinks.push_back({link, true, "switch", 0, 0});
    for (Gpu& gpu : report.inventory.gpus) {
        gpu.health = health;
        for (const Gpu& other : report.inventory.gpus) {
            if (&other != &gpu) gpu.paths[other.subject()] = "nvlink";
        }
        gpu.pcie.max_generation = 5;
        gpu.pcie.max_width = 16;
        report.gpus_after.push_back({gpu.subject(), health});
        report.gpu_telemetry.push_back({.gpu = gpu.subject(),
                                        .probe = "gpu.gemm",
                                        .samples = 100,
                                        .pcie_generation = 5,
                                        .pcie_width = 16});
    }
}

}  // namespace

GoodNode::GoodNode() : old_path_(std::getenv("PATH")) {
    add_devices();
    fit_memory(std::vector(8, 64));
    put("dev/kmsg", "6,1,100,-;Linux version 6.12\n");
    put("proc/interrupts",
        "      CPU0  CPU1\n MCE:    0     0   Machine check exceptions\n MCP:   12    12   Machine check "
        "polls\n");
    put("proc/meminfo", "HardwareCorrupted:     0 kB\n");
    put("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "0");
    put("sys/devices/system/cpu/cpu0/thermal_throttle/package_power_limit_count", "0");
    for (const char* file : {"ce_count", "ue_count", "dimm0/dimm_ce_count", "dimm0/dimm_ue_count"})
        put(fmt::format("sys/devices/system/edac/mc/mc0/{}", file), "0");
    put("sys/devices/system/edac/mc/mc0/dimm0/dimm_label", "DIMM0");

    // FreeIPMI's stand-ins print a file each.
    put("dev/ipmi0", "");
    put("bin/ipmi-sel.txt",
        "1,Jan-02-2020,03:04:05,PS1 Status,Power Supply,Critical,Power Supply Failure detected\n");
    put("bin/ipmi-sensors.txt", "4,FAN1,Fan,Nominal,7000.00,RPM,'OK'\n");
    for (const std::string program : {"bin/ipmi-sel", "bin/ipmi-sensors"}) {
        put(program, "#!/bin/sh\nexec cat \"$0.txt\"\n");
        fs::permissions(tree_.path() / program, fs::perms::owner_all);
    }
    setenv("PATH", ((tree_.path() / "bin:").string() + old_path_).c_str(), 1);
}

GoodNode::~GoodNode() { setenv("PATH", old_path_.c_str(), 1); }

void GoodNode::add_pci(const std::string& path, const char* vendor, const char* class_id,
                       const char* driver) const {
    const std::string address = fs::path(path).filename();
    const fs::path folder = tree_.path() / "sys/devices" / path;
    fs::create_directories(folder);
    fs::create_directories(tree_.path() / "sys/bus/pci/devices");
    fs::create_directory_symlink(folder, tree_.path() / "sys/bus/pci/devices" / address);
    fs::create_symlink(driver, folder / "driver");
    const std::string lanes = std::string(driver) == "nvme" ? "4" : "16";
    const std::map<std::string, std::string> files{{"vendor", vendor},
                                                   {"device", "0x2330"},
                                                   {"class", class_id},
                                                   {"config", std::string(4096, '\0')},
                                                   {"max_link_speed", "32.0 GT/s PCIe"},
                                                   {"current_link_speed", "32.0 GT/s PCIe"},
                                                   {"max_link_width", lanes},
                                                   {"current_link_width", lanes},
                                                   {"aer_dev_correctable", "BadTLP 0\nTOTAL_ERR_COR 0\n"},
                                                   {"aer_dev_nonfatal", "UnsupReq 0\nTOTAL_ERR_NONFATAL 0\n"},
                                                   {"aer_dev_fatal", "TOTAL_ERR_FATAL 0\n"}};
    for (const auto& [file, content] : files) pci(address, file, content);
}

void GoodNode::add_devices() const {
    const auto bridge = [&](const std::string& path) { add_pci(path, "0x1000", "0x060400", "pcieport"); };
    const auto attach = [&](const std::string& folder, const std::string& address) {
        fs::create_directories(tree_.path() / folder);
        fs::create_directory_symlink(tree_.path() / "sys/bus/pci/devices" / address,
                                     tree_.path() / folder / "device");
    };
    const std::string upper = "pci0000:10/0000:10:01.0/0000:11:00.0";
    bridge("pci0000:10/0000:10:01.0");
    bridge(upper);
    for (int n = 0; n < 4; ++n) {
        bridge(fmt::format("{}/0000:12:0{}.0", upper, n));
        add_pci(fmt::format("{0}/0000:12:0{1}.0/0000:2{1}:00.0", upper, n), "0x10de", "0x030200", "nvidia");
        bridge(fmt::format("{}/0000:12:1{}.0", upper, n));
        add_pci(fmt::format("{0}/0000:12:1{1}.0/0000:3{1}:00.0", upper, n), "0x15b3", "0x020700", "mlx5_core");
        attach(fmt::format("sys/class/infiniband/mlx5_{}", n), fmt::format("0000:3{}:00.0", n));
        put(fmt::format("sys/class/infiniband/mlx5_{}/fw_ver", n), "28.39.1002");
        port(n, "state", "4: ACTIVE");
        port(n, "rate", "400 Gb/sec (4X NDR)");
        port(n, "link_layer", "InfiniBand");
        for (const char* counter : {"counters/link_downed", "counters/symbol_error"}) port(n, counter, "0");
    }
    for (int n = 0; n < 3; ++n) {
        const std::string address = fmt::format("0000:4{}:00.0", n);
        bridge(fmt::format("pci0000:3f/0000:3f:0{}.0", n));
        add_pci(fmt::format("pci0000:3f/0000:3f:0{}.0/{}", n, address), "0x144d", "0x010802", "nvme");
        attach(fmt::format("sys/block/nvme{}n1", n), address);
        put(fmt::format("sys/block/nvme{}n1/size", n), "7501476528");
        pci(address, "model", "Fast Drive 3840");
        pci(address, "serial", fmt::format("DISK{}", n));
        put(fmt::format("sys/class/nvme/nvme{}/serial", n), fmt::format("DISK{}", n));
        put(fmt::format("dev/nvme{}", n), std::string(512, '\0'));
    }
}

void GoodNode::pci(const std::string& address, const std::string& file, const std::string& content) const {
    put(fmt::format("sys/bus/pci/devices/{}/{}", address, file), content);
}

void GoodNode::port(int number, const std::string& file, const std::string& content) const {
    put(fmt::format("sys/class/infiniband/mlx5_{}/ports/1/{}", number, file), content);
}

void GoodNode::smart(int drive, std::size_t offset, int value) const {
    const std::string file = fmt::format("dev/nvme{}", drive);
    std::string page = read_file(tree_.path() / file);
    page.at(offset) = static_cast<char>(value);
    put(file, page);
}

void GoodNode::log(const std::string& line) const {
    std::ofstream(tree_.path() / "dev/kmsg", std::ios::app) << line << "\n";
}

// A capability that is not ACS comes first, so that the list has to be walked.
void GoodNode::set_acs(const std::string& address) const {
    std::string config(4096, '\0');
    config.replace(0x100, 4, "\x01\x00\x01\x14", 4);
    config.replace(0x140, 8, "\x0d\x00\x01\x00\x5f\x00\x1d\x00", 8);
    pci(address, "config", config);
}

void GoodNode::fit_memory(const std::vector<int>& gibibytes) const {
    std::string table;
    for (int slot = 0; const int size : gibibytes) {
        std::string record(0x28, '\0');
        record.replace(0, 2, "\x11\x28");
        if (size > 0) record.replace(0x0c, 2, "\xff\x7f");
        record.replace(0x10, 3, "\x01\x02\x22");
        record[0x18] = 3;
        record[0x1d] = static_cast<char>(size * 4 % 256);
        record[0x1e] = static_cast<char>(size * 4 / 256);
        record.replace(0x20, 2, "\xc0\x12");  // 4800 MT/s
        table += record + fmt::format("DIMM{0}{1}P0 CHANNEL {0}{1}MEM{0}{1}{1}", slot++, '\0');
    }
    put("sys/firmware/dmi/tables/DMI", table);
}

void GoodNode::add_figures() {
    const auto add = [&](const char* probe, const char* metric, double value, const std::string& subject,
                         Unit unit, const Scalars& params = {}) {
        Measurement& m = report_.measurements.emplace_back(figure(probe, metric, value, subject, unit));
        m.params = params;
        m.headline = !subject.starts_with("core:");
        if (unit == Unit::seconds || unit == Unit::ratio) m.better = Better::lower;
    };
    for (int core = -1; core < 32; ++core) {
        const std::string subject = core < 0 ? whole_node : fmt::format("core:{}", core);
        add("cpu.flops", "fp64", core < 0 ? 2.48e12 : 77.5e9, subject, Unit::flops);
        add("cpu.flops", "clock", 2.5e9, subject, Unit::hertz);
    }
    add("system.jitter", "contention", 0.001, whole_node, Unit::ratio);
    add("system.jitter", "contention", 0.001, "core:0", Unit::ratio);
    add("memory.bandwidth", "triad", 245e9, whole_node, Unit::bytes_per_second);
    add("cpu.gemm", "fp64", 1.9e12, whole_node, Unit::flops);
    add("nccl.allreduce", "bus-bandwidth", 365e9, whole_node, Unit::bytes_per_second, {{"bytes", 8 * gib}});
    report_.measurements.back().details["ranks"] = 4;
    add("mpi.latency", "half-round-trip", 0.4e-6, whole_node, Unit::seconds, {{"bytes", 8}});
    for (const int node : {0, 1}) {
        add("memory.numa", "bandwidth", 120e9, fmt::format("numa:{0}-numa:{0}", node), Unit::bytes_per_second,
            {{"from", node}, {"to", node}});
    }
    for (int n = 0; n < 4; ++n) {
        const std::string gpu = fmt::format("GPU-{}", n);
        add("gpu.gemm", "bf16", 660e12, gpu, Unit::flops, {{"mode", "sustained"}});
        report_.measurements.back().details["digest"] = "5eed";
        add("gpu.memory-bandwidth", "copy", 2.6e12, gpu, Unit::bytes_per_second);
        add("gpu.transfer", "to-device", 52e9, gpu, Unit::bytes_per_second, {{"memory", "local"}});
        add("gpu.peer", "bandwidth", 390e9, fmt::format("{}>GPU-{}", gpu, (n + 1) % 4), Unit::bytes_per_second);
        add("rdma.verbs", "write-bandwidth", 48.5e9, fmt::format("mlx5_{}:1", n), Unit::bytes_per_second,
            {{"bytes", 65536}});
        if (n < 3) add("disk.iops", "randread-4k", 1e6, fmt::format("DISK{}", n), Unit::ops_per_second);
    }
    for (const Measurement& m : report_.measurements) {
        Run& run = report_.run;
        if (std::ranges::count(run.required, m.probe) == 0) run.required.push_back(m.probe);
        run.owed.push_back({m.probe, m.probe == "disk.iops" ? MaybeText(m.subject) : std::nullopt, {m.metric}});
    }
}

Report& GoodNode::start() {
    if (watch_) return report_;
    Machine machine = read_machine({.root = tree_.path()});
    Inventory& inventory = machine.inventory;
    inventory.cpu = {.model = "Intel(R) Xeon(R) Gold 6430 @ 2.10GHz",
                     .vendor = "GenuineIntel",
                     .packages = 1,
                     .cores = 32,
                     .threads = 32,
                     .features = {"avx512f", "amx_tile"}};
    inventory.memory_bytes = 503 * gib;
    inventory.numa_nodes = {{0, "0-15", 251 * gib}, {1, "16-31", 252 * gib}};
    for (int n = 0; Gpu & gpu : inventory.gpus) {
        gpu.uuid = fmt::format("GPU-{}", n);
        gpu.serial = fmt::format("16500{}", n++);
        gpu.model = "NVIDIA H100 80GB HBM3";
        gpu.vbios = "96.00.74.00.01";
        gpu.memory_bytes = 81559 * mib;
        gpu.power_limit_watts = gpu.default_power_limit_watts = 700;
    }
    report_ = {.schema = report_schema,
               .run = {.seconds = 300,
                       .plan = "standard",
                       .only = {"*"},
                       .cores_used = 32,
                       .threads_used = 32,
                       .threads_online = 32},
               .node = machine.node,
               .inventory = inventory};
    watch_gpus(report_);
    add_figures();
    count_planned_results(report_);
    report_.health = watch_.emplace(tree_.root(), machine).at_start();
    return report_;
}

void GoodNode::scale(const std::string& probe, const std::string& metric, const std::string& subject,
                     double factor) {
    for (Measurement& m : start().measurements) {
        if (m.probe != probe || m.metric != metric || (subject != "*" && m.subject != subject)) continue;
        for (double& sample : m.samples) sample *= factor;
        summarize(m, 0.02);
    }
}

const Report& GoodNode::finish() {
    start();
    watch_->tick();
    std::vector<Step> steps;
    steps.reserve(report_.run.required.size());
    for (const std::string& probe : report_.run.required) steps.push_back({probe});
    retest(report_, steps, [&](const Step& step) {
        std::vector<Measurement> again = report_.measurements;
        std::erase_if(again, [&](const Measurement& m) { return m.probe != step.probe; });
        return again;
    });
    report_.health = watch_->read();
    apply_verdict(report_);
    return report_;
}

std::vector<std::string> findings_in(const Verdict& verdict) {
    std::vector<std::string> found;
    found.reserve(verdict.findings.size());
    for (const Finding& f : verdict.findings)
        found.push_back(fmt::format("{} {} {}", name_of(f.severity), f.rule, f.subject));
    return found;
}

}  // namespace assay::suite
