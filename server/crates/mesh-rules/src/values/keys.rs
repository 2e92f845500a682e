//! Where each Helm value goes. The names follow `IstioOperator` and its `Values` in Istio's source.

pub(super) const INGRESS: &str = "istio-ingressgateway";
pub(super) const EGRESS: &str = "istio-egressgateway";

/// From the values to the operator's `spec`. Of two keys for one place, the first wins.
pub(super) const MOVED: &[(&str, &str)] = &[
    ("profile", "profile"),
    ("revision", "revision"),
    ("compatibilityVersion", "compatibilityVersion"),
    ("meshConfig", "meshConfig"),
    ("global.hub", "hub"),
    ("global.tag", "tag"),
    ("global.enableTracing", "meshConfig.enableTracing"),
    ("global.trustDomain", "meshConfig.trustDomain"),
    ("global.trustDomainAliases", "meshConfig.trustDomainAliases"),
    ("global.outboundTrafficPolicy", "meshConfig.outboundTrafficPolicy"),
    ("global.localityLbSetting", "meshConfig.localityLbSetting"),
    ("global.configRootNamespace", "meshConfig.rootNamespace"),
    ("global.mtls.auto", "meshConfig.enableAutoMtls"),
    ("global.proxy.accessLogFile", "meshConfig.accessLogFile"),
    ("global.proxy.accessLogFormat", "meshConfig.accessLogFormat"),
    ("global.proxy.accessLogEncoding", "meshConfig.accessLogEncoding"),
    ("global.proxy.dnsRefreshRate", "meshConfig.dnsRefreshRate"),
    ("global.proxy.protocolDetectionTimeout", "meshConfig.protocolDetectionTimeout"),
    ("global.proxy.concurrency", "meshConfig.defaultConfig.concurrency"),
    ("istio_cni.enabled", "components.cni.enabled"),
    ("cni.enabled", "values.pilot.cni.enabled"),
    ("cni.provider", "values.pilot.cni.provider"),
];

/// Global defaults, which each component that has no value of its own takes.
pub(super) const SHARED_PLACEMENT: [(&str, &str); 3] = [
    ("global.defaultNodeSelector", "k8s.nodeSelector"),
    ("global.defaultTolerations", "k8s.tolerations"),
    ("global.priorityClassName", "k8s.priorityClassName"),
];

/// From a component's values to the component.
pub(super) const WORKLOAD: &[(&str, &str)] = &[
    ("replicaCount", "k8s.replicaCount"),
    ("resources", "k8s.resources"),
    ("nodeSelector", "k8s.nodeSelector"),
    ("tolerations", "k8s.tolerations"),
    ("affinity", "k8s.affinity"),
    ("podAnnotations", "k8s.podAnnotations"),
    ("serviceAnnotations", "k8s.serviceAnnotations"),
    ("rollingMaxSurge", "k8s.strategy.rollingUpdate.maxSurge"),
    ("rollingMaxUnavailable", "k8s.strategy.rollingUpdate.maxUnavailable"),
];

pub(super) const GATEWAY: &[(&str, &str)] = &[
    ("namespace", "namespace"),
    ("labels", "label"),
    ("type", "k8s.service.type"),
    ("ports", "k8s.service.ports"),
    ("loadBalancerIP", "k8s.service.loadBalancerIP"),
    ("loadBalancerSourceRanges", "k8s.service.loadBalancerSourceRanges"),
    ("externalIPs", "k8s.service.externalIPs"),
    ("externalTrafficPolicy", "k8s.service.externalTrafficPolicy"),
    ("autoscaleMin", "k8s.hpaSpec.minReplicas"),
    ("autoscaleMax", "k8s.hpaSpec.maxReplicas"),
];

/// These and the lists below stay as they are, under `values`.
pub(super) const GATEWAY_KEPT: &str = "autoscaleEnabled cpu memory env secretVolumes configVolumes additionalContainers \
    runAsRoot injectionTemplate serviceAccount ipFamilies ipFamilyPolicy";

pub(super) const PILOT: &str = "autoscaleEnabled autoscaleMin autoscaleMax autoscaleBehavior cpu memory hub tag variant \
    image traceSampling env envVarFrom cni taint keepaliveMaxServerConnectionAge deploymentLabels podLabels configMap \
    serviceAccountAnnotations jwksResolverExtraRootCA seccompProfile topologySpreadConstraints extraContainerArgs \
    volumes volumeMounts ipFamilies ipFamilyPolicy trustedZtunnelNamespace istiodRemote crlConfigMapName";

pub(super) const KEPT: &[(&str, &str)] = &[
    ("", "telemetry revisionTags defaultRevision ownerName experimental gatewayClasses ztunnel"),
    ("base.", "enableCRDTemplates excludedCRDs validationURL validationCABundle enableIstioConfigCRDs validateGateway"),
    ("gateways.", "securityContext seccompProfile"),
    (
        "sidecarInjectorWebhook.",
        "enableNamespacesByDefault reinvocationPolicy neverInjectSelector alwaysInjectSelector rewriteAppHTTPProbe \
         injectedAnnotations injectionURL templates defaultTemplates",
    ),
    (
        "global.",
        "istioNamespace variant certSigners configValidation defaultPodDisruptionBudget defaultResources imagePullPolicy \
         imagePullSecrets logAsJson logging meshID meshNetworks multiCluster network podDNSSearchNamespaces \
         omitSidecarInjectorConfigMap operatorManageWebhooks tracer remotePilotAddress istiod pilotCertProvider sts \
         mountMtlsCerts caAddress caName externalIstiod configCluster platform ipFamilies ipFamilyPolicy waypoint \
         trustBundleName nativeNftables networkPolicy resourceScope sds.token proxy_init.image proxy_init.resources",
    ),
    (
        "global.proxy.",
        "autoInject clusterDomain componentLogLevel logLevel image privileged resources tracer lifecycle statusPort \
         includeIPRanges excludeIPRanges includeInboundPorts excludeInboundPorts includeOutboundPorts \
         excludeOutboundPorts readinessInitialDelaySeconds readinessPeriodSeconds readinessFailureThreshold \
         startupProbe seccompProfile outlierLogPath holdApplicationUntilProxyStarts",
    ),
];

const ADD_ON: &str = "Istio no longer installs this add-on; install it by itself";
const IN_ISTIOD: &str = "this component is now a part of istiod";
const MIXER: &str = "Mixer was removed; use the Telemetry API and AuthorizationPolicy";

/// The components of the single chart that are gone.
pub(super) const REMOVED: &[(&str, &str)] = &[
    ("mixer", MIXER),
    ("galley", IN_ISTIOD),
    ("security", IN_ISTIOD),
    ("nodeagent", IN_ISTIOD),
    ("certmanager", ADD_ON),
    ("grafana", ADD_ON),
    ("prometheus", ADD_ON),
    ("servicegraph", ADD_ON),
    ("tracing", ADD_ON),
    ("kiali", ADD_ON),
    ("istiocoredns", ADD_ON),
];

pub(super) const RETIRED: &[(&str, &str)] = &[
    ("global.mtls", "write a PeerAuthentication in the root namespace"),
    ("global.disablePolicyChecks", MIXER),
    ("global.policyCheckFailOpen", MIXER),
    ("global.controlPlaneSecurityEnabled", "the control plane always uses TLS"),
    ("global.sds", "certificates always come by SDS"),
    ("global.useMCP", "istiod reads its configuration itself"),
    ("pilot.sidecar", "istiod has no sidecar"),
    ("sidecarInjectorWebhook", IN_ISTIOD),
];
