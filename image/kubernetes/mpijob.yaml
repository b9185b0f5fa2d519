# A campaign over a cluster's nodes, for Kubeflow's MPI Operator. Set the image and the count of workers.
# It needs the claim of reports.yaml and the secret assay-key; see docs/containers.md.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: assay
spec:
  slotsPerWorker: 1
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 0 # A reject is a result, so the job must not be retried.
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: assay:latest
              command: [assay, run, --hostfile, /etc/mpi/hostfile, --campaign, rounds,
                        --key, /etc/assay-key/site.key, --out, /reports/campaign]
              volumeMounts:
                - {name: reports, mountPath: /reports}
                - {name: key, mountPath: /etc/assay-key, readOnly: true}
          volumes:
            - {name: reports, persistentVolumeClaim: {claimName: assay-reports}}
            - {name: key, secret: {secretName: assay-key, defaultMode: 0400}}
    Worker:
      replicas: 4
      template:
        metadata:
          labels: {app: assay-worker}
        spec:
          affinity:
            podAntiAffinity: # One on each node.
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {app: assay-worker}
          containers:
            - name: worker
              image: assay:latest
              command: [/usr/sbin/sshd, -De]
              env:
                - {name: NVIDIA_VISIBLE_DEVICES, value: all}
                - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
              securityContext:
                privileged: true # For RDMA, and to read the drives, the kernel's log and the PCIe registers.
              volumeMounts:
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - {name: shared-memory, emptyDir: {medium: Memory}} # The usual 64 MiB are too few for MPI and NCCL.
