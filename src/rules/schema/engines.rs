//! These are the schemas of the engines' kinds and of kustomizations, in the notation of `built_in.rs`.

pub const ENGINE_SCHEMAS: &[(&str, &str)] = &[
    ("ref", "{name!}"),
    (
        "selector",
        "{group version kind name namespace labelSelector annotationSelector}",
    ),
    ("labelled", "{labels:<string> annotations:<string>}"),
    // Argo CD
    (
        "Application",
        "{spec!:{project! source:source sources:[source] sourceHydrator:map destination!:{server name namespace} \
        revisionHistoryLimit:int info:[{name! value!}] \
        ignoreDifferences:[{group kind! name namespace jsonPointers:[string] jqPathExpressions:[string] managedFieldsManagers:[string]}] \
        syncPolicy:{automated:{enabled:bool prune:bool selfHeal:bool allowEmpty:bool} syncOptions:[string] \
        managedNamespaceMetadata:labelled retry:{limit:int refresh:bool backoff:{duration factor:int maxDuration}}}}}",
    ),
    (
        "source",
        "{repoURL! targetRevision path chart ref name tagPrefix plugin:map \
        directory:{recurse:bool include exclude jsonnet:map} \
        helm:{releaseName namespace valueFiles:[string] values valuesObject:map ignoreMissingValueFiles:bool \
        parameters:[{name value forceString:bool}] fileParameters:[{name path}] version kubeVersion apiVersions:[string] \
        passCredentials:bool skipCrds:bool skipSchemaValidation:bool skipTests:bool} \
        kustomize:{namespace namePrefix nameSuffix images:[string] replicas:[map] components:[string] ignoreMissingComponents:bool \
        patches:[{patch path target:selector options:<bool>}] commonLabels:<string> commonAnnotations:<string> \
        commonAnnotationsEnvsubst:bool forceCommonLabels:bool forceCommonAnnotations:bool labelWithoutSelector:bool \
        labelIncludeTemplates:bool version kubeVersion apiVersions:[string]}}",
    ),
    (
        "ApplicationSet",
        "{spec!:{generators!:[map] template!:map templatePatch goTemplate:bool goTemplateOptions:[string] syncPolicy:map \
        strategy:map preservedFields:map applyNestedSelectors:bool ignoreApplicationDifferences:[map]}}",
    ),
    ("kinds", "[{group! kind! name}]"),
    (
        "AppProject",
        "{spec!:{description sourceRepos:[string] sourceNamespaces:[string] destinations:[{server name namespace}] \
        clusterResourceWhitelist:kinds clusterResourceBlacklist:kinds namespaceResourceWhitelist:kinds namespaceResourceBlacklist:kinds \
        destinationServiceAccounts:[map] orphanedResources:map permitOnlyProjectScopedClusters:bool roles:[map] signatureKeys:[map] \
        sourceIntegrity:map syncWindows:[map]}}",
    ),
    // Flux
    ("dependencies", "[{name! namespace readyExpr}]"),
    (
        "Kustomization",
        "{spec!:{interval!:duration retryInterval:duration timeout:duration prune!:bool wait:bool force:bool suspend:bool path \
        sourceRef!:{apiVersion kind!:(GitRepository|OCIRepository|Bucket|ExternalArtifact) name! namespace} dependsOn:dependencies \
        targetNamespace namePrefix nameSuffix components:[string] ignoreMissingComponents:bool commonMetadata:labelled \
        patches:[{patch! target:selector}] images:[{name! newName newTag digest}] buildMetadata:[string] ignore:[map] \
        decryption:{provider!:(sops) secretRef:ref serviceAccountName} deletionPolicy:(MirrorPrune|Delete|WaitForTermination|Orphan) serviceAccountName kubeConfig:map \
        healthChecks:[{apiVersion kind! name! namespace}] healthCheckExprs:[map] \
        postBuild:{substitute:<string> substituteFrom:[{kind!:(Secret|ConfigMap) name! optional:bool}] substituteStrategy}}}",
    ),
    ("strategy", "{name! retryInterval:duration}"),
    (
        "remediation",
        "{retries:int ignoreTestFailures:bool remediateLastFailure:bool strategy:(rollback|uninstall)}",
    ),
    (
        "HelmRelease",
        "{spec!:{interval!:duration timeout:duration suspend:bool releaseName targetNamespace storageNamespace maxHistory:int \
        chart:{metadata:labelled spec!:{chart! version interval:duration reconcileStrategy:(ChartVersion|Revision) valuesFiles:[string] \
        ignoreMissingValuesFiles:bool verify:map sourceRef!:{apiVersion kind!:(HelmRepository|GitRepository|Bucket) name! namespace}}} \
        chartRef:{apiVersion kind!:(OCIRepository|HelmChart|ExternalArtifact) name! namespace} dependsOn:dependencies values:any \
        valuesFrom:[{kind!:(Secret|ConfigMap) name! valuesKey targetPath optional:bool literal:bool}] serviceAccountName \
        install:{createNamespace:bool crds:(Skip|Create|CreateReplace) skipCRDs:bool replace:bool serverSideApply:bool timeout:duration strategy:strategy \
        remediation:remediation disableHooks:bool disableOpenAPIValidation:bool disableSchemaValidation:bool \
        disableTakeOwnership:bool disableWait:bool disableWaitForJobs:bool} \
        upgrade:{cleanupOnFail:bool crds:(Skip|Create|CreateReplace) force:bool preserveValues:bool serverSideApply chartNameChangeStrategy timeout:duration \
        strategy:strategy remediation:remediation disableHooks:bool disableOpenAPIValidation:bool disableSchemaValidation:bool \
        disableTakeOwnership:bool disableWait:bool disableWaitForJobs:bool} \
        rollback:map uninstall:map test:map driftDetection:{mode:(enabled|warn|disabled) ignore:[map]} commonMetadata:labelled kubeConfig:map persistentClient:bool \
        postRenderers:[map] postRenderStrategy healthCheckExprs:[map] waitStrategy:map}}",
    ),
    (
        "GitRepository",
        "{spec!:{url! interval!:duration timeout:timeout suspend:bool ref:{branch tag semver name commit} secretRef:ref \
        proxySecretRef:ref provider serviceAccountName ignore include:[map] recurseSubmodules:bool sparseCheckout:[string] verify:map}}",
    ),
    (
        "OCIRepository",
        "{spec!:{url! interval!:duration timeout:timeout suspend:bool ref:{tag semver semverFilter digest} secretRef:ref \
        certSecretRef:ref proxySecretRef:ref provider serviceAccountName ignore insecure:bool verify:map \
        layerSelector:{mediaType operation:(extract|copy)}}}",
    ),
    (
        "HelmRepository",
        "{spec!:{url! type:(default|oci) interval:duration timeout:timeout suspend:bool secretRef:ref certSecretRef:ref \
        provider insecure:bool passCredentials:bool accessFrom:map}}",
    ),
    // The Cloudflare operator: these fields stand at the top of the object.
    (
        "TunnelBinding",
        "{tunnelRef!:{kind!:(ClusterTunnel|Tunnel) name! disableDNSUpdates:bool} \
        subjects!:[{kind name! spec:{fqdn protocol path target caPool noTlsVerify:bool http2Origin:bool proxyAddress proxyPort:int proxyType}}]}",
    ),
    // kustomize
    (
        "generated",
        "[{name namespace behavior type files:[string] literals:[string] envs:[string] env options:generatorOptions}]",
    ),
    (
        "generatorOptions",
        "{labels:<string> annotations:<string> disableNameSuffixHash:bool immutable:bool}",
    ),
    ("fieldOptions", "{delimiter index:int encoding create:bool}"),
    (
        "replacement",
        "{path sourceValue source:{group version kind name namespace isClusterScoped:bool fieldPath options:fieldOptions} \
        targets:[{select:selector reject:[selector] fieldPaths:[string] options:fieldOptions}]}",
    ),
    ("patches", "[{path patch target:selector options:<bool>}]"),
    (
        "kustomization",
        "{apiVersion kind:(Kustomization|Component) metadata:map resources:[string] bases:[string] components:[string] \
        generators:[string] transformers:[string] validators:[string] crds:[string] configurations:[string] openapi:map \
        namespace namePrefix nameSuffix commonLabels:<string> commonAnnotations:<string> buildMetadata:[string] sortOptions:map \
        labels:[{pairs:<string> includeSelectors:bool includeTemplates:bool includeVolumeClaimTemplates:bool fields:[map]}] \
        patches:patches patchesJson6902:patches patchesStrategicMerge:[string] replacements:[replacement] replicas:[{name count:int}] \
        images:[{name newName newTag digest tagSuffix}] imageTags:[map] vars:[map] configMapGenerator:generated \
        secretGenerator:generated generatorOptions:generatorOptions helmGlobals:map helmChartInflationGenerator:[map] \
        helmCharts:[{name version repo releaseName namespace valuesFile additionalValuesFiles:[string] valuesInline:map valuesMerge \
        includeCRDs:bool skipHooks:bool skipTests:bool apiVersions:[string] kubeVersion nameTemplate debug:bool devel:bool}]}",
    ),
];
