# Measures one node. Replace the placeholder in nodeSelector with the node's label kubernetes.io/hostname.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: assay-node-
spec:
  backoffLimit: 0 # A reject is a result, so the job must not be retried.
  template:
    metadata:
      labels: {app: assay-node}
    spec:
      restartPolicy: Never
      nodeSelector: {kubernetes.io/hostname: "THE_NODE"}
      tolerations:
        - operator: Exists # A node that is being accepted is often cordoned.
      hostNetwork: true
      containers:
        - name: assay
          image: assay:latest
          command: [assay, run, --name, "$(NODE)", --key, /etc/assay-key/site.key, --out, "/reports/nodes/$(NODE)"]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          securityContext:
            privileged: true # To read the drives, the kernel's log and the PCIe registers. The run changes none.
          volumeMounts:
            - {name: reports, mountPath: /reports}
            - {name: key, mountPath: /etc/assay-key, readOnly: true}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: reports, persistentVolumeClaim: {claimName: assay-reports}}
        - {name: key, secret: {secretName: assay-key, defaultMode: 0400}}
        - {name: shared-memory, emptyDir: {medium: Memory}} # The usual 64 MiB are too few for MPI and NCCL.
