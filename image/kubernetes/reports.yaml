# Where the jobs leave their reports, and a pod from which 'kubectl cp' fetches them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: assay-reports
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: assay-reports
spec:
  containers:
    - name: reports
      image: assay:latest
      command: [sleep, infinity]
      volumeMounts:
        - {name: reports, mountPath: /reports, readOnly: true}
  volumes:
    - name: reports
      persistentVolumeClaim: {claimName: assay-reports}
