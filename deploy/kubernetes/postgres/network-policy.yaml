# Narrow these with `to`, once you know where your resolver and database are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pith-signer-database
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pith-signer
  policyTypes: [Egress]
  egress:
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - ports:
        - port: 5432
