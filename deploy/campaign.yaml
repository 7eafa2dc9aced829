# A campaign of four shards as an indexed Job. See docs/continuous.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ddlfuzz
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ddlfuzz
spec:
  completionMode: Indexed
  # Change both, and SHARDS below, together.
  completions: 4
  parallelism: 4
  # A pod that is killed resumes from its folder.
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # A finding, bad usage and an inconclusive run are answers. They fail their shard, and the others go on.
      - action: FailIndex
        onExitCodes:
          containerName: ddlfuzz
          operator: In
          values: [1, 2, 3]
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
      containers:
        - name: ddlfuzz
          # Built from deploy/Dockerfile, and pushed where the cluster can pull it.
          image: registry.example/ddlfuzz:latest
          args:
            - run
            - --shard=$(SHARD)/$(SHARDS)
            - --duration=8h
            - --known=tidb
            - --out=/results/shard-$(SHARD)
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: SHARDS
              value: "4"
            - name: DDLFUZZ_TARGET
              valueFrom:
                secretKeyRef:
                  name: ddlfuzz
                  key: target
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 8Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: ddlfuzz
