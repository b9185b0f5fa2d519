# A campaign over a cluster's nodes, for Kubeflow's MPI Operator. Build the Containerfile beside this file, then
# set the image, the count of workers, and the claim that is to hold the report.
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
              command: [assay, run, --hostfile, /etc/mpi/hostfile, --campaign, rounds, --out, /reports/campaign]
              volumeMounts:
                - {name: reports, mountPath: /reports}
          volumes:
            - name: reports
              persistentVolumeClaim: {claimName: assay-reports}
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
              securityContext:
                capabilities:
                  add: [IPC_LOCK, SYS_CHROOT] # For RDMA, and for sshd. Ask for RDMA devices under resources.
