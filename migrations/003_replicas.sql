-- Replicas and their blob store -----------------------------------------------------------------------------------

-- One row, whose id the blob store holds too. A backup leaves it out, so that what is restored is a new installation.
CREATE TABLE installation (
    is_only   boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    id        uuid NOT NULL DEFAULT gen_random_uuid(),
    is_marked boolean NOT NULL DEFAULT false
);
