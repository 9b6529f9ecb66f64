# Starts the pods without the daemon, for the commands that need it stopped: init, restore, reseal.
# No init container makes the store, since that would quietly replace one that was lost.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: pith-signer
      spec:
        template:
          spec:
            terminationGracePeriodSeconds: 1
            containers:
              - name: signerd
                command: [sleep]
                args: [infinity]
                startupProbe: null
                livenessProbe: null
