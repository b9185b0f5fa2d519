#pragma once

#include "tests/support.h"
#include "tuning/layer.h"

namespace assay::tuning {

// The knobs of a small server whose CPU 2 is offline, as a vendor might deliver it.
class Server : public Tree {
public:
    Server() {
        for (const std::string cpu : {"cpu0", "cpu1", "cpu2"}) {
            put(cpus / cpu / "online", cpu == "cpu2" ? "0\n" : "1\n");
            put(cpus / cpu / "cpufreq/scaling_governor", "powersave\n");
            put(cpus / cpu / "cpufreq/energy_performance_preference", "balance_power\n");
            for (const auto& [state, latency] : {std::pair{"state1", "2\n"}, {"state2", "170\n"}}) {
                put(cpus / cpu / "cpuidle" / state / "latency", latency);
                put(cpus / cpu / "cpuidle" / state / "disable", "0\n");
            }
        }
        put(cpus / "smt/control", "on\n");
        put(cpus / "intel_pstate/no_turbo", "1\n");
        put("sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]\n");
        put("proc/sys/kernel/numa_balancing", "1\n");
        put("sys/devices/system/node/node3/meminfo",
            "Node 3 MemTotal: 9000000 kB\nNode 3 MemFree:  6291456 kB\n");
        put(hugepages, "0\n");
        for (const auto& [disk, spins] : {std::pair{"nvme0n1", "0\n"}, {"sda", "1\n"}}) {
            put(fs::path("sys/block") / disk / "device/model", "m\n");
            put(fs::path("sys/block") / disk / "queue/rotational", spins);
            put(fs::path("sys/block") / disk / "queue/scheduler", "none [mq-deadline]\n");
        }
    }

    std::map<std::string, std::string> snapshot() const {
        std::map<std::string, std::string> values;
        for (const char* top : {"sys", "proc"}) {
            for (const auto& entry : fs::recursive_directory_iterator(path() / top)) {
                values[entry.path()] = get(entry.path().lexically_relative(path()));
            }
        }
        return values;
    }

    const fs::path cpus = "sys/devices/system/cpu";
    const fs::path hugepages = "sys/devices/system/node/node3/hugepages/hugepages-2048kB/nr_hugepages";
};

}  // namespace assay::tuning
