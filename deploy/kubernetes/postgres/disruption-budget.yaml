# The SQLite form has none: with one replica, a budget could only block every drain of its node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pith-signer
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: pith-signer
