# Publishes the image, the chart and the wheel of a tag such as v1.2.3. See docs/releasing.md.
# Actions are named by commit: a tag can be moved, and they run with the right to sign.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

concurrency: release

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with: {persist-credentials: false}
      - name: Check that the tag, the package and the chart agree
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --fixed-strings --line-regexp "version = \"$version\"" pyproject.toml
          grep --fixed-strings --line-regexp "version: $version" deploy/chart/Chart.yaml
          grep --fixed-strings --line-regexp "appVersion: $version" deploy/chart/Chart.yaml
      - name: Run the quick tests
        # GitHub sets CI=true, under which a test fails for lack of a program that .ci/run installs.
        run: CI=false scripts/test

  publish:
    needs: check
    environment: release  # holds the registry's password, and says who may release
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      id-token: write  # signs without a key
      attestations: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with: {persist-credentials: false}
      - name: Package the chart, pointing at this image
        run: |
          : "${REGISTRY:?Set the repository variable REGISTRY, such as registry.example.org/ml}"
          sed --in-place "s|^  repository: \"\"|  repository: $REGISTRY/porthole|" deploy/chart/values.yaml
          helm package deploy/chart --destination dist
      - name: Build the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/build"
          "$RUNNER_TEMP/build/bin/pip" install --constraint requirements.lock build hatchling
          "$RUNNER_TEMP/build/bin/python" -m build --no-isolation
      - name: Build the image, and check that it starts
        id: build
        run: |
          image=$REGISTRY/porthole:${GITHUB_REF_NAME#v}
          docker build --tag "$image" .
          docker run --rm "$image" porthole migrate
          docker run --rm "$image" redis-server --version
          echo "image=$image" >>"$GITHUB_OUTPUT"
      - name: List what the image holds
        uses: anchore/sbom-action@e22c389904149dbc22b58101806040fa8d37a610  # v0.24.0
        with:
          image: ${{ steps.build.outputs.image }}
          format: spdx-json
          output-file: dist/porthole-image.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - name: Push the image and the chart
        id: push
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          login=("${REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin)
          docker login "${login[@]}" <<<"$REGISTRY_PASSWORD"
          helm registry login "${login[@]}" <<<"$REGISTRY_PASSWORD"
          set -o pipefail
          digest() { tee /dev/stderr | grep --only-matching --perl-regexp '[Dd]igest: \Ksha256:\w{64}'; }
          image=$(docker push "$REGISTRY/porthole:${GITHUB_REF_NAME#v}" | digest)
          chart=$(helm push "dist/porthole-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts" 2>&1 | digest)
          printf 'image=%s\nchart=%s\n' "$image" "$chart" >>"$GITHUB_OUTPUT"
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6  # v4.1.2
      - name: Sign the image and the chart, and attach the SBOM
        env:
          IMAGE: ${{ vars.REGISTRY }}/porthole@${{ steps.push.outputs.image }}
          CHART: ${{ vars.REGISTRY }}/charts/porthole@${{ steps.push.outputs.chart }}
        run: |
          cosign sign --yes "$IMAGE" "$CHART"
          cosign attest --yes --type spdxjson --predicate dist/porthole-image.spdx.json "$IMAGE"
      - name: Attest how the image was built
        uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32  # v4.1.0
        with:
          subject-name: ${{ vars.REGISTRY }}/porthole
          subject-digest: ${{ steps.push.outputs.image }}
          push-to-registry: true
          create-storage-record: false  # which would take a further permission
      - name: Attest how the files were built
        uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32  # v4.1.0
        with:
          subject-path: dist/*
      - name: Attach the files to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          DIGEST: ${{ steps.push.outputs.image }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --notes "image.digest is $DIGEST"
