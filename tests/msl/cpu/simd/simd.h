// naga includes this header, and uses nothing from it that <metal_stdlib> lacks.
