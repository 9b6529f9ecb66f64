apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pith-signer
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pith-signer
  # With no egress rule, nothing may go out. Witnesses and calendars need DNS and their own ports.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
    - ports:
        - port: grpc
      from:
        - namespaceSelector:
            matchLabels:
              pith-signer/builders: "true"
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchLabels:
              pith-signer/monitoring: "true"
