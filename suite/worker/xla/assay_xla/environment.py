"""What the plug-ins read from the environment when they start. A value that the user set stays."""

from __future__ import annotations

import os
import sys

from assay_xla.job import Job


def prepare_environment(job: Job) -> None:
    # By default JAX takes three quarters of each GPU's memory, and fails where another process has some.
    wanted = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_CPP_MIN_LOG_LEVEL": "2"}
    # Neuron's compiler is a program beside the interpreter, whose virtual environment need not be active.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    if job.hosts:
        # JAX's coordinator speaks gRPC, which would send it through a web proxy.
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
    gpus = job.chosen_gpus if job.hosts else [subject for subject, _ in job.devices]
    if job.platform == "cuda" and gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    chips = {address.rpartition(".")[0] for _, address in job.devices}  # The two halves of a TPU7x are functions of one slot.
    if job.platform == "tpu" and not job.hosts and len(chips) == 4:
        # A host of a larger slice would wait for all the other hosts.
        wanted.update(TPU_PROCESS_BOUNDS="1,1,1", TPU_CHIPS_PER_PROCESS_BOUNDS="2,2,1", TPU_VISIBLE_CHIPS="0,1,2,3")
    if job.platform == "neuron" and job.hosts:
        each = len(job.devices) // len(job.hosts) * job.jax_devices
        wanted.update(NEURON_RT_ROOT_COMM_ID=f"{job.hosts[0]}:{job.port + 1}", NEURON_PJRT_PROCESS_INDEX=str(job.host_place),
                      NEURON_PJRT_PROCESSES_NUM_DEVICES=",".join([str(each)] * len(job.hosts)))
    for name, value in wanted.items():
        os.environ.setdefault(name, value)
