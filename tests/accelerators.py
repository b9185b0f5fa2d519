"""Made-up hosts with TPUs, Trainium or AMD GPUs. The files follow the kernel's pages on amdgpu's RAS, hwmon and KFD."""

import json
import shutil

from helpers import TOP, assay_json, private_mounts, run

# Vendor, device, class and driver.
MI300X, MI250 = ("1002", "74a1", "120000", "amdgpu"), ("1002", "740c", "038000", "amdgpu")
TPU_V5E, TPU7X = ("1ae0", "0063", "00ff00", "vfio-pci"), ("1ae0", "0076", "00ff00", "vfio-pci")
TRAINIUM = ("1d0f", "7164", "088000", "neuron-driver")
# Above every built-in pass mark of an MI300X and a TPU v5e.
RATES = {"xla.gemm": 1e15, "xla.memory-bandwidth": 4e12, "xla.transfer": 5e10, "xla.allreduce": 3e11, "xla.step": 1e5}


def slot(number):
    return f"0000:{0x10 * (number + 1):02x}:00.0"


def scripted_python(work, during="", startup=0, absent=(), shares=(), rates=()):
    """See tests/fakes/xla_python. `during` is a shell command, and `shares` slows some subjects."""
    script = {"during": during, "startup": startup, "absent": absent, "shares": dict(shares), "rates": RATES | dict(rates)}
    (work / "xla.json").write_text(json.dumps(script))
    return shutil.copy(TOP / "tests/fakes/xla_python", work)


class Host:
    """Its PCI bus, KFD topology, render nodes and kernel log are files in `work`."""

    def __init__(self, work, model, addresses):
        self.work = work
        self.addresses = [slot(number) for number in range(addresses)] if isinstance(addresses, int) else addresses
        self.put({"dev/kmsg": "", "kfd/topology/nodes/0/properties": "cpu_cores_count 96\nsimd_count 0\nlocation_id 0\ndomain 0"})
        for number, address in enumerate(self.addresses):
            self.put({f"bus/{address}/{name}": f"0x{value}" for name, value in zip(("vendor", "device", "class"), model)})
            (work / f"bus/{address}/driver").symlink_to(f"../../drivers/{model[3]}")
            if model[3] == "amdgpu":
                self.add_amd_files(number, address)

    def put(self, files):
        for name, text in files.items():
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(f"{text}\n" if text else "")

    def add_amd_files(self, number, address):
        """ROCm's order is the reverse of the bus's here."""
        node = f"renderD{128 + 8 * number}"
        own = {"serial_number": f"69234{number}", "vbios_version": "113-M3000100-102", "mem_info_vram_total": 192 << 30, f"drm/{node}/dev": "226:128",
               "ras/gpu_vram_bad_pages": "", "ras/umc_err_count": "ue: 0\nce: 0\nde: 0",
               **{f"ras/{block}_err_count": "ue: 0\nce: 0" for block in ("gfx", "xgmi_wafl")},
               **{f"hwmon/hwmon{number}/{name}": value for name, value in {
                   "power1_cap": 750_000_000, "power1_cap_default": 750_000_000, "temp2_input": 45000, "temp2_crit": 100000}.items()}}
        self.put({f"bus/{address}/{name}": text for name, text in own.items()})
        properties = f"simd_count 1216\nlocation_id {int(address[5:7], 16) << 8}\ndomain 0\nunique_id {0xabcd00000000000 + number}"
        self.put({f"dev/dri/{node}": "", f"kfd/topology/nodes/{len(self.addresses) - number}/properties": properties})

    @property
    def under(self):
        work = self.work
        return private_mounts(f"""mount -t tmpfs none /sys/bus; mkdir /sys/bus/pci; ln -s {work}/bus /sys/bus/pci/devices
            mount -t tmpfs none /sys/class; mkdir /sys/class/kfd; ln -s {work}/kfd /sys/class/kfd/kfd
            mkdir -p {work}/real-dev; mount --rbind /dev {work}/real-dev; mount -t tmpfs none /dev; ln -s {work}/real-dev/* /dev/
            rm -f /dev/kmsg /dev/dri; ln -s {work}/dev/kmsg {work}/dev/dri /dev/""")

    def ask(self, *arguments, **options):
        return assay_json(*arguments, under=self.under, cwd=self.work, **options)

    def run(self, *arguments, python=None, env=None, **script):
        return run(self.work, "--python", python or scripted_python(self.work, **script), *arguments, under=self.under, env=env)

    def job(self, probe):
        """What the worker was last asked."""
        return json.loads((self.work / f"{probe}-0-0.json").read_text())
