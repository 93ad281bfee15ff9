version: v2
lint:
  use: [STANDARD]
  # The stream's two message types are named for who sends them.
  except: [RPC_REQUEST_STANDARD_NAME, RPC_RESPONSE_STANDARD_NAME]
breaking:
  use: [WIRE]
