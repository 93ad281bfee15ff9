version: v2
clean: true
plugins:
  - local: protoc-gen-ts_proto
    out: shared/generated
    strategy: all
    opt:
      - outputServices=grpc-js
      - esModuleInterop=true
      - importSuffix=.js
      - env=node
      # Decoding refuses a figure above 2^53, so numbers are exact.
      - forceLong=number
      - oneof=unions
      - outputJsonMethods=false
      - useExactTypes=false
