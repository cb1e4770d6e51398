//! An outline lists only the main fields of a widely used kind. It serves repositories that do not hold the CRD.

/// A kind is called `GROUP/KIND`. The notation is that of `built_in.rs`.
pub const OUTLINES: &[(&str, &str)] = &[
    ("cert-manager.io/Issuer", "{spec:issuer}"),
    ("cert-manager.io/ClusterIssuer", "{spec:issuer}"),
    (
        "issuer",
        "{ca:map selfSigned:map vault:map venafi:map acme:{server email preferredChain caBundle profile skipTLSVerify:bool \
        disableAccountKeyGeneration:bool enableDurationFeature:bool externalAccountBinding:map privateKeySecretRef:{name key} \
        solvers:[{selector:{dnsNames:[string] dnsZones:[string] matchLabels:<string>} http01:{ingress:map gatewayHTTPRoute:map} \
        dns01:{cnameStrategy acmeDNS:map akamai:map azureDNS:map cloudDNS:map cloudflare:map digitalocean:map rfc2136:map route53:map webhook:map}}]}}",
    ),
    (
        "cert-manager.io/Certificate",
        "{spec:{secretName secretTemplate:labelled issuerRef:{name kind group} commonName dnsNames:[string] \
        ipAddresses:[string] uris:[string] emailAddresses:[string] duration renewBefore renewBeforePercentage:int isCA:bool usages:[string] \
        subject:map literalSubject privateKey:{algorithm encoding rotationPolicy size:int} keystores:map revisionHistoryLimit:int}}",
    ),
    (
        "external-secrets.io/ExternalSecret",
        "{spec:{secretStoreRef:{name kind} refreshInterval refreshPolicy \
        target:{name creationPolicy deletionPolicy immutable:bool manifest:map \
        template:{type engineVersion mergePolicy metadata:map data:<string> templateFrom:[map]}} \
        data:[{secretKey sourceRef:map remoteRef:remoteRef}] dataFrom:[{extract:remoteRef find:map rewrite:[map] sourceRef:map}]}}",
    ),
    (
        "remoteRef",
        "{key property version conversionStrategy decodingStrategy metadataPolicy}",
    ),
    (
        "bitnami.com/SealedSecret",
        "{spec:{encryptedData:<string> data template:{type immutable:bool metadata:map data:map}}}",
    ),
    (
        "gateway.networking.k8s.io/HTTPRoute",
        "{spec:{hostnames:[string] parentRefs:[{group kind name namespace sectionName port:int}] \
        rules:[{name filters:[map] timeouts:map retry:map sessionPersistence:map matches:[{path:{type value} headers:[map] queryParams:[map] method}] \
        backendRefs:[{group kind name namespace port:int weight:int filters:[map]}]}]}}",
    ),
    (
        "traefik.io/IngressRoute",
        "{spec:{entryPoints:[string] tls:{secretName certResolver options:map store:map domains:[map]} \
        routes:[{match kind syntax priority:int observability:map middlewares:[{name namespace}] services:[map]}]}}",
    ),
    (
        "monitoring.coreos.com/ServiceMonitor",
        "{spec:{jobLabel targetLabels:[string] podTargetLabels:[string] endpoints:[map] \
        selector:{matchLabels:<string> matchExpressions:[map]} namespaceSelector:{any:bool matchNames:[string]}}}",
    ),
];
