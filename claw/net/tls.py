from claw.net.connect import tls_context as tls_context  # TEMPORARY
