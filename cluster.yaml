# A Ray cluster on AWS that runs this checkout. Fill in the two FILL-IN values, then, from this folder:
#   ray up cluster.yaml
# It needs Ray 2.61, for `auth_mode`. docs/cluster.md has the steps.
cluster_name: blindplay
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false # Terminate idle workers; stopped ones still pay for their disks.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config: &machine
      InstanceType: m7i.xlarge
      ImageId: ami-FILL-IN # Ubuntu 24.04 for x86-64, in the region above
      # A group that admits its own members, and SSH from your address.
      # Without one, Ray makes a group that opens SSH to everyone.
      SecurityGroupIds: [sg-FILL-IN]
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 50, VolumeType: gp3 }
  worker:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      <<: *machine
      InstanceType: c7i.4xlarge

file_mounts:
  ~/blindplay: .
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]
# Workers may start days after the head, and must install the same versions.
cluster_synced_files: [~/versions.txt]

setup_commands:
  - cloud-init status --wait || true
  - sudo apt-get update -q && sudo apt-get install -qy python3-venv
  - python3 -m venv ~/venv
  - grep -q venv/bin/activate ~/.bashrc || echo '. ~/venv/bin/activate' >> ~/.bashrc
head_setup_commands:
  - ~/venv/bin/pip install ~/blindplay 'ray[default]' boto3
  - ~/venv/bin/pip freeze --exclude blindplay > ~/versions.txt
worker_setup_commands:
  - ~/venv/bin/pip install ~/blindplay -r ~/versions.txt

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --include-dashboard=false --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
