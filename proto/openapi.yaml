openapi: 3.1.0
info:
  title: pith-signer
  version: "1"
  license: { name: Apache-2.0, identifier: Apache-2.0 }
  description: |
    Signing over JSON, on the gRPC listener and the Unix socket, by HTTP/1.1 or HTTP/2. Callers,
    permissions, limits and reasons are those of gRPC. No signature is returned before it is durable
    in the public log. Repeating a call is always safe: it costs at most one more log entry.

    Keep a signed document as the text that you were given. A program that writes `1.0` back as `1`
    makes another document, which does not verify.
security:
  - token: []
  - certificate: []
paths:
  /v1/sign:
    post:
      operationId: sign
      summary: Signs a record, an event or a bundle, or one of them on each line
      description: |
        An object with `event_type` is an event, one with `bundle_type` a bundle, and any other a
        record. Each kind takes its own permission. Events and bundles ignore a receipt's options.
      parameters:
        - $ref: "#/components/parameters/expected_key_id"
        - $ref: "#/components/parameters/builder_version"
        - $ref: "#/components/parameters/first_computed_at"
        - $ref: "#/components/parameters/last_reissued_at"
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object }
            example: { title: Hello }
          application/x-ndjson:
            schema:
              type: string
              description: Up to 10,000 documents, one a line. Blank lines are skipped.
      responses:
        "200":
          description: The signed document, or one line for each that was sent, in order
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SignedDocument" }
            application/x-ndjson:
              schema:
                type: string
                description: |
                  Each line is a SignedDocument or, if it has none of `receipt`, `signature` and
                  `bundle_signature`, a Problem with `line`. A bad document fails alone.
        "400": { $ref: "#/components/responses/Malformed" }
        "401": { $ref: "#/components/responses/Unauthenticated" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "415": { $ref: "#/components/responses/WrongType" }
        "422": { $ref: "#/components/responses/Inconsistent" }
        "429": { $ref: "#/components/responses/TryAgain" }
        "503": { $ref: "#/components/responses/TryAgain" }
  /v1/sign/digest:
    post:
      operationId: signDigest
      summary: Signs a SHA-256 digest, which takes the permission `digest`
      parameters:
        - $ref: "#/components/parameters/builder_version"
        - $ref: "#/components/parameters/first_computed_at"
        - $ref: "#/components/parameters/last_reissued_at"
        - $ref: "#/components/parameters/expected_key_id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [sha256]
              properties:
                sha256:
                  type: string
                  pattern: "^(sha256:)?[0-9a-fA-F]{64}$"
                purpose:
                  enum: [receipt, event, bundle, null]
                  default: receipt
                  description: The last two need `expected_key_id`, and take no option of a receipt's.
                expected_key_id:
                  type: [string, "null"]
                  description: As the query's, and not together with it.
            example: { sha256: 2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824 }
      responses:
        "200":
          description: The receipt or the signature block, ready to embed
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Block" }
        "400": { $ref: "#/components/responses/Malformed" }
        "401": { $ref: "#/components/responses/Unauthenticated" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "415": { $ref: "#/components/responses/WrongType" }
        "429": { $ref: "#/components/responses/TryAgain" }
        "503": { $ref: "#/components/responses/TryAgain" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
    certificate: { type: mutualTLS }
  parameters:
    expected_key_id:
      name: expected_key_id
      in: query
      description: Fail with `WRONG_KEY` rather than sign with another key.
      schema: { type: string }
    builder_version:
      name: builder_version
      in: query
      description: For a receipt, in at most 256 bytes. The default is the caller's name.
      schema: { type: string, maxLength: 256 }
    first_computed_at:
      name: first_computed_at
      in: query
      description: For a receipt. The default is that of the receipt being reissued, or else `signed_at`.
      schema: { $ref: "#/components/schemas/Time" }
    last_reissued_at:
      name: last_reissued_at
      in: query
      description: For a receipt. The default is `signed_at`.
      schema: { $ref: "#/components/schemas/Time" }
  responses:
    Malformed:
      description: INVALID_REQUEST, INVALID_DIGEST or INVALID_JSON. An unknown query parameter is the first.
      content: &problem
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
    Unauthenticated:
      description: UNAUTHENTICATED
      headers:
        WWW-Authenticate: { required: true, schema: { type: string } }
      content: *problem
    Forbidden:
      description: PERMISSION_DENIED
      content: *problem
    Conflict:
      description: WRONG_KEY or RETRACTED
      content: *problem
    TooLarge:
      description: TOO_LARGE. A body is at most 16 MiB.
      content: *problem
    WrongType:
      description: INVALID_REQUEST, for another content type or a compressed body
      content: *problem
    Inconsistent:
      description: WRONG_PURPOSE, INCONSISTENT_DOCUMENT or BAD_SIGNATURE
      content: *problem
    TryAgain:
      description: RATE_LIMITED or OVERLOADED with 429, and with 503 whatever stops this replica from signing
      headers:
        Retry-After: { required: true, schema: { type: integer, minimum: 1 } }
      content: *problem
  schemas:
    SignedDocument:
      anyOf:
        - title: Record
          type: object
          required: [canonical_record, canonical_sha256, receipt]
          properties:
            canonical_record: { type: object }
            canonical_sha256: { $ref: "#/components/schemas/Digest" }
            receipt: { $ref: "#/components/schemas/Block" }
        - title: Event
          type: object
          required: [event_type, event_id, content_sha256, signer, signature]
          properties:
            content_sha256: { $ref: "#/components/schemas/Digest" }
            signature: { $ref: "#/components/schemas/Block" }
        - title: Bundle
          type: object
          required: [bundle_type, bundle_signature]
          properties:
            bundle_signature: { $ref: "#/components/schemas/Block" }
    Block:
      type: object
      required: [algorithm, key_id, public_key_fingerprint, signature_b64, signature_status, signed_at, signed_message]
      properties:
        algorithm: { const: ed25519 }
        key_id: { type: string }
        public_key_fingerprint: { type: string, pattern: "^[0-9a-f]{32}$" }
        signature_b64: { type: string, pattern: "^[A-Za-z0-9+/]{86}==$" }
        signature_status: { const: signed_v1 }
        signed_at: { type: string, format: date-time }
        signed_message: { enum: [canonical_sha256_bytes, open_graph_event_sha256_bytes, bundle_sha256_bytes] }
    Time:
      type: string
      format: date-time
      pattern: "^(19[7-9]|[2-9][0-9][0-9])[0-9]-"
      description: From 1970 on.
    Digest: { type: string, pattern: "^[0-9a-f]{64}$" }
    Problem:
      description: RFC 9457
      type: object
      required: [type, title, status, detail, reason, retryable]
      properties:
        type: { type: string }
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: "The cause and the remedy, for people." }
        reason: { type: string, description: "A name that never changes, such as WRONG_KEY." }
        retryable: { type: boolean, description: "Whether the same request may succeed later, or on another replica." }
        active_key_id: { type: string, description: With WRONG_KEY. }
        active_fingerprint: { type: string, description: With WRONG_KEY. }
        line: { type: integer, description: "In a batch, the request's line, from 1." }
