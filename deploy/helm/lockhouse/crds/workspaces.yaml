apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.app.terraform.io
spec:
  group: app.terraform.io
  scope: Namespaced
  names:
    kind: Workspace
    plural: workspaces
    singular: workspace
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Run, type: string, jsonPath: .status.runID}
        - {name: Status, type: string, jsonPath: .status.runStatus}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Workspace, type: string, priority: 1, jsonPath: .status.workspaceName}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: One Terraform module, which Lockhouse applies, and destroys when this is deleted.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [organization]
              properties:
                organization: {type: string, description: The service in Lockhouse that owns the workspace.}
                environment: {type: string, description: "The environment in Lockhouse; by default, production."}
                omitNamespacePrefix: {type: boolean, description: Names the workspace NAME and not NAMESPACE-NAME.}
                terraformVersion:
                  description: An exact version of Terraform. Without it, or with "latest", the server's default engine.
                  type: string
                secretsMountPath: {type: string, description: The operator's folder with a file for each sensitive variable.}
                runOnValueChange: {type: boolean, description: A changed sensitive or ConfigMap value starts a run too.}
                module:
                  type: object
                  required: [source]
                  properties:
                    source: {type: string, description: "A registry address or a remote source, never a local path."}
                    version: {type: string, description: For a module from a registry.}
                variables:
                  type: array
                  maxItems: 500
                  items:
                    type: object
                    required: [key]
                    properties:
                      key: {type: string}
                      value: {type: string}
                      hcl: {type: boolean, description: The value is an HCL expression.}
                      sensitive: {type: boolean, description: The value is the file KEY in secretsMountPath.}
                      environmentVariable: {type: boolean}
                      valueFrom:
                        type: object
                        properties:
                          configMapKeyRef:
                            type: object
                            required: [name, key]
                            properties:
                              name: {type: string}
                              key: {type: string}
                              optional: {type: boolean, description: Not supported.}
                          secretKeyRef: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                          fieldRef: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                          resourceFieldRef: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                outputs:
                  type: array
                  maxItems: 200
                  items:
                    type: object
                    required: [key, moduleOutputName]
                    properties:
                      key: {type: string}
                      moduleOutputName: {type: string}
                vcs: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                sshKeyID: {type: string, description: Not supported.}
                agentPoolID: {type: string, description: Not supported.}
                agentPoolName: {type: string, description: Not supported.}
                runTriggers:
                  description: Not supported.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                notifications:
                  description: Not supported.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                workspaceID: {type: string}
                workspaceName: {type: string}
                runID: {type: string}
                runStatus: {type: string}
                outputs:
                  description: Those that are not sensitive.
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      value: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                ledger:
                  description: The operator's own notes, such as what it last applied.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
