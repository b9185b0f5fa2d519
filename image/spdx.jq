# From mkosi's manifest to an SPDX 2.3 document. $tools has a line "NAME VERSION ARCHITECTURE" for each package that
# Assay was compiled with. $sha256 is that of assay.efi.
def package($role): {
    SPDXID: ("SPDXRef-\($role)-\(.name)-\(.architecture)" | gsub("\\+"; "plus") | gsub("[^A-Za-z0-9.-]"; "-")),
    name, versionInfo: .version, supplier: "Organization: Debian", downloadLocation: "NOASSERTION", filesAnalyzed: false,
    externalRefs: [{referenceCategory: "PACKAGE-MANAGER", referenceType: "purl",
                    referenceLocator: "pkg:deb/debian/\(.name | @uri)@\(.version | @uri)?arch=\(.architecture)&distro=debian-13"}]};
def relation($from; $type; $to): {spdxElementId: $from, relationshipType: $type, relatedSpdxElement: $to};

"assay-\(.config.version)-\(.config.architecture)" as $name
| (.packages | map(package("image"))) as $inside
| ($tools | split("\n") | map(select(. != "") | split(" ") | {name: .[0], version: .[1], architecture: .[2]} | package("build"))) as $outside
| {
    spdxVersion: "SPDX-2.3", dataLicense: "CC0-1.0", SPDXID: "SPDXRef-DOCUMENT", name: $name,
    documentNamespace: "urn:assay:spdx:\($sha256)",
    creationInfo: {created: $created, creators: ["Tool: assay-\(.config.version)"]},
    packages: ([{SPDXID: "SPDXRef-assay", name: "assay", versionInfo: .config.version, packageFileName: "assay.efi",
                 primaryPackagePurpose: "OPERATING-SYSTEM", supplier: "Organization: Assay maintainers", downloadLocation: "NOASSERTION",
                 filesAnalyzed: false, checksums: [{algorithm: "SHA256", checksumValue: $sha256}],
                 comment: "image/prune.list removes some files of the packages that it contains."}] + $inside + $outside),
    relationships: ([relation("SPDXRef-DOCUMENT"; "DESCRIBES"; "SPDXRef-assay")]
        + ($inside | map(relation("SPDXRef-assay"; "CONTAINS"; .SPDXID)))
        + ($outside | map(relation(.SPDXID; "BUILD_DEPENDENCY_OF"; "SPDXRef-assay"))))
  }
