package awsemu

// operations lists every action that is served. Those not marked extra are the
// ones that the standard policy grants.
var operations = map[string]operation{
	"ec2:DescribeCapacityReservations":  {serve: (*Server).describeReservations},
	"ec2:DescribeImages":                {serve: (*Server).describeImages},
	"ec2:DescribeInstances":             {serve: (*Server).describeInstances},
	"ec2:DescribeInstanceStatus":        {serve: (*Server).describeStatus},
	"ec2:DescribeInstanceTypeOfferings": {serve: (*Server).describeOfferings},
	"ec2:DescribeInstanceTypes":         {serve: (*Server).describeTypes},
	"ec2:DescribeLaunchTemplates":       {serve: (*Server).describeTemplates},
	"ec2:DescribePlacementGroups":       {serve: (*Server).describePlacementGroups},
	"ec2:DescribeSecurityGroups":        {serve: (*Server).describeSecurityGroups},
	"ec2:DescribeSpotPriceHistory":      {serve: (*Server).describeSpotPrices},
	"ec2:DescribeSubnets":               {serve: (*Server).describeSubnets},
	"ec2:DescribeNetworkInterfaces":     {serve: (*Server).describeInterfaces, extra: true},
	"ec2:GetSubnetCidrReservations":     {serve: (*Server).getCIDRReservations, extra: true},

	"ec2:DescribeReservedInstances":         {serve: (*Server).describeReservedInstances, extra: true},
	"savingsplans:DescribeSavingsPlans":     {serve: (*Server).describeSavingsPlans, extra: true},
	"savingsplans:DescribeSavingsPlanRates": {serve: (*Server).describeSavingsPlanRates, extra: true},

	"ec2:CreateFleet":          {serve: (*Server).createFleet, condition: (*Server).mayCreateFleet, mutates: true},
	"ec2:RunInstances":         {serve: (*Server).runInstances, condition: (*Server).mayRunInstances, validate: (*Server).validateRun, mutates: true},
	"ec2:CreateLaunchTemplate": {serve: (*Server).createTemplate, condition: (*Server).mayCreateTemplate, mutates: true},
	"ec2:DeleteLaunchTemplate": {serve: (*Server).deleteTemplate, condition: (*Server).mayDeleteTemplate, mutates: true},
	"ec2:CreateTags":           {serve: (*Server).createTags, condition: (*Server).mayCreateTags, mutates: true},
	"ec2:TerminateInstances":   {serve: (*Server).terminateInstances, condition: (*Server).mayTerminate, mutates: true},

	"iam:GetInstanceProfile":            {serve: (*Server).getProfile},
	"iam:ListInstanceProfiles":          {serve: (*Server).listProfiles},
	"iam:CreateInstanceProfile":         {serve: (*Server).createProfile, condition: (*Server).mayCreateProfile, mutates: true},
	"iam:TagInstanceProfile":            {serve: (*Server).tagProfile, condition: (*Server).mayTagProfile, mutates: true},
	"iam:AddRoleToInstanceProfile":      {serve: (*Server).addRole, condition: (*Server).mayAddRole, mutates: true},
	"iam:RemoveRoleFromInstanceProfile": {serve: (*Server).removeRole, condition: (*Server).mayChangeProfile, mutates: true},
	"iam:DeleteInstanceProfile":         {serve: (*Server).deleteProfile, condition: (*Server).mayChangeProfile, mutates: true},

	"sqs:GetQueueUrl":    {serve: (*Server).getQueueURL},
	"sqs:ReceiveMessage": {serve: (*Server).receiveMessage, condition: (*Server).mayUseQueue},
	"sqs:DeleteMessage":  {serve: (*Server).deleteMessage, condition: (*Server).mayUseQueue, mutates: true},

	"ssm:GetParameter":                   {serve: (*Server).getParameter, condition: (*Server).mayGetParameter},
	"pricing:GetProducts":                {serve: (*Server).getProducts},
	"eks:DescribeCluster":                {serve: (*Server).describeCluster, condition: (*Server).mayReadCluster},
	"arc-zonal-shift:GetManagedResource": {serve: (*Server).getManagedResource, condition: (*Server).mayReadCluster},
	actionIdentity:                       {serve: (*Server).getIdentity},
}

// actionIdentity is the one action that no policy can deny.
const actionIdentity = "sts:GetCallerIdentity"
