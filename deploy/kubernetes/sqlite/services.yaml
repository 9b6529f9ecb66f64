# For builders: only replicas that can sign.
apiVersion: v1
kind: Service
metadata:
  name: pith-signer
spec:
  ports:
    - { name: grpc, port: 8471, targetPort: grpc }
---
# For the ingress. A replica that cannot sign may still serve the keys and the log.
apiVersion: v1
kind: Service
metadata:
  name: pith-signer-public
spec:
  publishNotReadyAddresses: true
  ports:
    - { name: http, port: 8470, targetPort: http }
---
# A name for each replica, for Prometheus and for clients that fail over by themselves.
apiVersion: v1
kind: Service
metadata:
  name: pith-signer-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - { name: grpc, port: 8471, targetPort: grpc }
    - { name: metrics, port: 8472, targetPort: metrics }
