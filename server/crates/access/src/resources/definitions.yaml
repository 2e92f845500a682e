apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolebindingrequests.lockhouse.dev
spec:
  group: lockhouse.dev
  scope: Namespaced
  names:
    kind: RoleBindingRequest
    plural: rolebindingrequests
    singular: rolebindingrequest
    shortNames: [rbr]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Request, type: string, jsonPath: .status.requestId}
        - {name: Requester, type: string, jsonPath: .status.user}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Expires, type: string, jsonPath: .status.expiresAt}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: Asks Lockhouse for temporary access, for whoever creates it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [service, roles, period, reason]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: "a request cannot change; extend it with a review, or make another"}
              properties:
                service: {type: string, maxLength: 63}
                roles:
                  description: Names of roles that the service offers.
                  type: array
                  minItems: 1
                  maxItems: 100
                  items: {type: string, maxLength: 63}
                period: {type: string, maxLength: 32, description: "Such as 90m or 1h30m."}
                reason: {type: string, maxLength: 1000}
                breakGlass: {type: boolean, description: "Grants at once and alerts, where the service allows it."}
                start: {type: string, maxLength: 64, description: "A later start, in RFC 3339."}
            status:
              type: object
              properties:
                phase: {type: string, description: "The request's status in Lockhouse, or refused."}
                requestId: {type: string}
                user: {type: string}
                expiresAt: {type: string}
                message: {type: string}
                url: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolebindingrequestreviews.lockhouse.dev
spec:
  group: lockhouse.dev
  scope: Namespaced
  names:
    kind: RoleBindingRequestReview
    plural: rolebindingrequestreviews
    singular: rolebindingrequestreview
    shortNames: [rbrr]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Request, type: string, jsonPath: .spec.requestId}
        - {name: Decision, type: string, jsonPath: .spec.decision}
        - {name: By, type: string, jsonPath: .status.user}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: One decision on a request in Lockhouse, by whoever creates it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [requestId, decision]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a review cannot change}
              properties:
                requestId:
                  description: From the request's status. A name could come to mean another request.
                  type: string
                  maxLength: 32
                decision:
                  type: string
                  enum: [approve, deny, extend, release, revoke, sign-off]
                period: {type: string, maxLength: 32, description: "The shorter period of an approval, or the time to extend by."}
                comment: {type: string, maxLength: 1000}
            status:
              type: object
              properties:
                phase: {type: string, description: "recorded or refused."}
                user: {type: string}
                message: {type: string}
