# Three replicas that share one PostgreSQL database, which you provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../sqlite
  - disruption-budget.yaml
  - network-policy.yaml
patches:
  - path: replicas.yaml
configMapGenerator:
  - name: pith-signer
    behavior: replace
    files:
      - signerd.toml
