AWSTemplateFormatVersion: "2010-09-09"
Description: What Dovetail needs in AWS for one EKS cluster - a role for nodes, a role for the controller, and an interruption queue.

Parameters:
  ClusterName:
    Type: String
    Description: The EKS cluster, which must exist and use access entries.
    AllowedPattern: "[0-9A-Za-z][-0-9A-Za-z_]*"
    # A role's name holds 64 characters.
    MaxLength: 50
  Namespace:
    Type: String
    Description: The namespace of the Helm release.
    Default: kube-system
  ServiceAccount:
    Type: String
    Description: The controller's service account.
    Default: dovetail
  UsePodIdentity:
    Type: String
    Description: Tie the controller's role to that account. Pod Identity wins over IAM roles for service accounts, so turn it off to use those.
    AllowedValues: ["true", "false"]
    Default: "true"
  CountFreePrefixes:
    Type: String
    Description: Let the controller read network interfaces, to count a subnet's free /28 blocks under prefix delegation.
    AllowedValues: ["true", "false"]
    Default: "true"
  ReadCommitments:
    Type: String
    Description: Let the controller read the rates and ends of the Savings Plans and Reserved Instances that you name by ID.
    AllowedValues: ["true", "false"]
    Default: "true"

Conditions:
  UsesPodIdentity:
    Fn::Equals: [{Ref: UsePodIdentity}, "true"]
  CountsFreePrefixes:
    Fn::Equals: [{Ref: CountFreePrefixes}, "true"]
  ReadsCommitments:
    Fn::Equals: [{Ref: ReadCommitments}, "true"]

Resources:
  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {Fn::Sub: "DovetailNode-${ClusterName}"}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: {Fn::Sub: "ec2.${AWS::URLSuffix}"}}
            Action: sts:AssumeRole
      ManagedPolicyArns:
        - Fn::Sub: arn:${AWS::Partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy
        - Fn::Sub: arn:${AWS::Partition}:iam::aws:policy/AmazonEKS_CNI_Policy
        - Fn::Sub: arn:${AWS::Partition}:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly

  NodeAccess:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: {Ref: ClusterName}
      PrincipalArn: {Fn::GetAtt: [NodeRole, Arn]}
      Type: EC2_LINUX

  ControllerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: pods.eks.amazonaws.com}
            Action: [sts:AssumeRole, sts:TagSession]
      ManagedPolicyArns:
        - Ref: LaunchPolicy
        - Ref: ProfilePolicy
        - Ref: ReadPolicy
        - Fn::If: [CountsFreePrefixes, {Ref: PrefixPolicy}, {Ref: AWS::NoValue}]
        - Fn::If: [ReadsCommitments, {Ref: CommitmentPolicy}, {Ref: AWS::NoValue}]

  ControllerIdentity:
    Type: AWS::EKS::PodIdentityAssociation
    Condition: UsesPodIdentity
    Properties:
      ClusterName: {Ref: ClusterName}
      Namespace: {Ref: Namespace}
      ServiceAccount: {Ref: ServiceAccount}
      RoleArn: {Fn::GetAtt: [ControllerRole, Arn]}

  # The policies are JSON text because CloudFormation substitutes nothing in the
  # keys of a mapping, and a tag's key holds the cluster's name.
  LaunchPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Launch and terminate instances that carry the cluster's tags, and no others.
      PolicyDocument:
        Fn::Sub: |
          {"Version": "2012-10-17", "Statement": [
            {"Sid": "UseInputs", "Effect": "Allow",
             "Action": ["ec2:CreateFleet", "ec2:RunInstances"],
             "Resource": [
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:capacity-reservation/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}::image/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:placement-group/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*"]},
            {"Sid": "UseOwnTemplates", "Effect": "Allow",
             "Action": ["ec2:CreateFleet", "ec2:DeleteLaunchTemplate", "ec2:RunInstances"],
             "Resource": ["arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*"],
             "Condition": {"StringLike": {
               "aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:ResourceTag/karpenter.sh/nodepool": "*"}}},
            {"Sid": "CreateTagged", "Effect": "Allow",
             "Action": ["ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances"],
             "Resource": [
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:fleet/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*",
               "arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*"],
             "Condition": {"StringLike": {
               "aws:RequestTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:RequestTag/eks:eks-cluster-name": "${ClusterName}",
               "aws:RequestTag/karpenter.sh/nodepool": "*"}}},
            {"Sid": "TagWhileCreating", "Effect": "Allow",
             "Action": ["ec2:CreateTags"],
             "Resource": ["arn:${AWS::Partition}:ec2:${AWS::Region}:*:*/*"],
             "Condition": {
               "StringEquals": {"ec2:CreateAction": ["CreateFleet", "CreateLaunchTemplate", "RunInstances"]},
               "StringLike": {
                 "aws:RequestTag/kubernetes.io/cluster/${ClusterName}": "owned",
                 "aws:RequestTag/eks:eks-cluster-name": "${ClusterName}",
                 "aws:RequestTag/karpenter.sh/nodepool": "*"}}},
            {"Sid": "NameOwnInstances", "Effect": "Allow",
             "Action": ["ec2:CreateTags"],
             "Resource": ["arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*"],
             "Condition": {
               "ForAllValues:StringEquals": {"aws:TagKeys": ["Name", "karpenter.sh/nodeclaim", "eks:eks-cluster-name"]},
               "StringEqualsIfExists": {"aws:RequestTag/eks:eks-cluster-name": "${ClusterName}"},
               "StringLike": {
                 "aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned",
                 "aws:ResourceTag/karpenter.sh/nodepool": "*"}}},
            {"Sid": "TerminateOwnInstances", "Effect": "Allow",
             "Action": ["ec2:TerminateInstances"],
             "Resource": ["arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*"],
             "Condition": {"StringLike": {
               "aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:ResourceTag/karpenter.sh/nodepool": "*"}}}
          ]}

  ProfilePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Keep an instance profile for each node class, and give instances the node role.
      PolicyDocument:
        Fn::Sub: |
          {"Version": "2012-10-17", "Statement": [
            {"Sid": "PassNodeRole", "Effect": "Allow",
             "Action": ["iam:PassRole"],
             "Resource": ["${NodeRole.Arn}"],
             "Condition": {"StringEquals": {"iam:PassedToService": ["ec2.amazonaws.com", "ec2.amazonaws.com.cn"]}}},
            {"Sid": "CreateProfiles", "Effect": "Allow",
             "Action": ["iam:CreateInstanceProfile"],
             "Resource": ["arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*"],
             "Condition": {"StringLike": {
               "aws:RequestTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:RequestTag/eks:eks-cluster-name": "${ClusterName}",
               "aws:RequestTag/topology.kubernetes.io/region": "${AWS::Region}",
               "aws:RequestTag/karpenter.k8s.aws/ec2nodeclass": "*"}}},
            {"Sid": "TagOwnProfiles", "Effect": "Allow",
             "Action": ["iam:TagInstanceProfile"],
             "Resource": ["arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*"],
             "Condition": {"StringLike": {
               "aws:RequestTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:RequestTag/eks:eks-cluster-name": "${ClusterName}",
               "aws:RequestTag/topology.kubernetes.io/region": "${AWS::Region}",
               "aws:RequestTag/karpenter.k8s.aws/ec2nodeclass": "*",
               "aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:ResourceTag/topology.kubernetes.io/region": "${AWS::Region}",
               "aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass": "*"}}},
            {"Sid": "ChangeOwnProfiles", "Effect": "Allow",
             "Action": ["iam:AddRoleToInstanceProfile", "iam:DeleteInstanceProfile", "iam:RemoveRoleFromInstanceProfile"],
             "Resource": ["arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*"],
             "Condition": {"StringLike": {
               "aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned",
               "aws:ResourceTag/topology.kubernetes.io/region": "${AWS::Region}",
               "aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass": "*"}}}
          ]}

  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read what can be launched, what it costs, what runs and what is about to be interrupted.
      PolicyDocument:
        Fn::Sub: |
          {"Version": "2012-10-17", "Statement": [
            {"Sid": "ReadRegion", "Effect": "Allow",
             "Action": [
               "ec2:DescribeInstances", "ec2:DescribeInstanceStatus", "ec2:DescribeLaunchTemplates",
               "ec2:DescribeInstanceTypes", "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeSpotPriceHistory",
               "ec2:DescribeSubnets", "ec2:DescribeSecurityGroups", "ec2:DescribeImages",
               "ec2:DescribeCapacityReservations", "ec2:DescribePlacementGroups"],
             "Resource": ["*"],
             "Condition": {"StringEquals": {"aws:RequestedRegion": "${AWS::Region}"}}},
            {"Sid": "ReadPricesAndProfiles", "Effect": "Allow",
             "Action": ["pricing:GetProducts", "iam:GetInstanceProfile", "iam:ListInstanceProfiles"],
             "Resource": ["*"]},
            {"Sid": "ReadPublicImageIDs", "Effect": "Allow",
             "Action": ["ssm:GetParameter"],
             "Resource": ["arn:${AWS::Partition}:ssm:${AWS::Region}::parameter/aws/service/*"]},
            {"Sid": "ReadCluster", "Effect": "Allow",
             "Action": ["eks:DescribeCluster"],
             "Resource": ["arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}"]},
            {"Sid": "ReadZonalShifts", "Effect": "Allow",
             "Action": ["arc-zonal-shift:GetManagedResource"],
             "Resource": ["*"],
             "Condition": {"StringEquals": {
               "arc-zonal-shift:ResourceIdentifier": "arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}"}}},
            {"Sid": "ReadInterruptions", "Effect": "Allow",
             "Action": ["sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"],
             "Resource": ["${InterruptionQueue.Arn}"]}
          ]}

  # Karpenter's standard policy has nothing like this one, and Dovetail runs without it.
  PrefixPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: CountsFreePrefixes
    Properties:
      Description: Count the free /28 blocks of a subnet.
      PolicyDocument:
        Fn::Sub: |
          {"Version": "2012-10-17", "Statement": [
            {"Sid": "ReadAddresses", "Effect": "Allow",
             "Action": ["ec2:DescribeNetworkInterfaces", "ec2:GetSubnetCidrReservations"],
             "Resource": ["*"],
             "Condition": {"StringEquals": {"aws:RequestedRegion": "${AWS::Region}"}}}
          ]}

  # Dovetail runs without this one too. Savings Plans is a global service, so it gets no region.
  CommitmentPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: ReadsCommitments
    Properties:
      Description: Read Savings Plans and Reserved Instances.
      PolicyDocument:
        Fn::Sub: |
          {"Version": "2012-10-17", "Statement": [
            {"Sid": "ReadReservedInstances", "Effect": "Allow",
             "Action": ["ec2:DescribeReservedInstances"],
             "Resource": ["*"],
             "Condition": {"StringEquals": {"aws:RequestedRegion": "${AWS::Region}"}}},
            {"Sid": "ReadSavingsPlans", "Effect": "Allow",
             "Action": ["savingsplans:DescribeSavingsPlans", "savingsplans:DescribeSavingsPlanRates"],
             "Resource": ["*"]}
          ]}

  InterruptionQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: {Fn::Sub: "dovetail-${ClusterName}"}
      # A spot warning comes two minutes ahead, so an old one is of no use.
      MessageRetentionPeriod: 300
      SqsManagedSseEnabled: true

  InterruptionRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Events that warn of the end of an instance.
      EventPattern:
        source: [aws.ec2, aws.health]
        detail-type:
          - AWS Health Event
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
          - EC2 Instance State-change Notification
          - EC2 Spot Instance Interruption Warning
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [InterruptionQueue, Arn]}}

  InterruptionQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: InterruptionQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A message drains a node, so only this stack's rule may send one.
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {Fn::GetAtt: [InterruptionQueue, Arn]}
            Condition:
              ArnEquals: {aws:SourceArn: {Fn::GetAtt: [InterruptionRule, Arn]}}
          - Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: {Fn::GetAtt: [InterruptionQueue, Arn]}
            Condition:
              Bool: {aws:SecureTransport: "false"}

Outputs:
  NodeRole:
    Description: For spec.role of an EC2NodeClass.
    Value: {Ref: NodeRole}
  InterruptionQueue:
    Description: For the chart's settings.interruptionQueue.
    Value: {Fn::GetAtt: [InterruptionQueue, QueueName]}
  ControllerRoleArn:
    Description: The role that EKS Pod Identity gives the controller.
    Value: {Fn::GetAtt: [ControllerRole, Arn]}
  ControllerPolicyArns:
    Description: The controller's policies, for a role of your own.
    Value:
      Fn::Join:
        - " "
        - - Ref: LaunchPolicy
          - Ref: ProfilePolicy
          - Ref: ReadPolicy
          - Fn::If: [CountsFreePrefixes, {Ref: PrefixPolicy}, {Ref: AWS::NoValue}]
          - Fn::If: [ReadsCommitments, {Ref: CommitmentPolicy}, {Ref: AWS::NoValue}]
